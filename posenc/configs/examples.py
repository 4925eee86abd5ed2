"""Some models' settings, so that lesson 14 needs no network. examples.json names their files."""

import json
from pathlib import Path
from typing import Any

_STORED = json.loads(Path(__file__).with_name("examples.json").read_bytes())
EXAMPLES: dict[str, dict[str, Any]] = {name: each["settings"] for name, each in _STORED.items()}
