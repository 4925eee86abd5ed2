"""Ours beside the peers. From the project's root, on an idle machine, with the peers extra:

python -m benchmarks                    all but the hub
python -m benchmarks encoders sliders   some of: encoders, memory, language, training, features,
                                        commands, sliders, endurance, lite, hub
"""

import importlib
import sys

PARTS = (
    *("encoders", "memory", "language", "training", "features", "commands"),
    *("sliders", "endurance", "lite", "hub"),
)

if set(sys.argv[1:]) - set(PARTS):
    sys.exit(__doc__)
for part in sys.argv[1:] or PARTS[:-1]:
    print(f"\n## {part}", flush=True)
    importlib.import_module(f"benchmarks.{part}").main()
