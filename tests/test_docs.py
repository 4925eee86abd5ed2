"""Every recipe and example of the docs, run as it is printed."""

import importlib.util
import re
import textwrap
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import posenc
from posenc import cli

ROOT = Path(__file__).parents[1]
PAGES = {
    path.relative_to(ROOT).as_posix(): path.read_text(encoding="utf-8")
    for path in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "notebooks/README.md"]
}
EXAMPLES = [
    pytest.param(textwrap.dedent(code), id=f"{name}-{n}")
    for name, page in PAGES.items()
    for n, code in enumerate(re.findall(r"```python\n(.*?) *```", page, re.DOTALL))
]
RECIPES = re.findall(r"^\| ([^|`]+) \| `([^`]+)`", PAGES["docs/models.md"], re.MULTILINE)


def given():
    """What the docs take as given. No two sizes are equal, so no two axes can be confused."""
    from traitlets.config import Config

    rng, scaling = np.random.default_rng(0), {"rope_type": "dynamic", "factor": 2, "rope_theta": 99}
    config = SimpleNamespace(rotary_dim=4, rope_parameters=scaling, max_position_embeddings=4)
    return {name: getattr(posenc, name) for name in posenc.__all__} | {
        **{"posenc": posenc, "c": Config(), "config": config, "n": 5, "d": 12, "h": 2, "w": 7},
        **{"n_heads": 3, "head_dim": 8, "rotary_pct": 0.5, "rope_theta": 99, "alibi_bias_max": 16},
        **{"x": rng.normal(size=(2, 3, 5, 8)), "positions": np.arange(5)},
        **{"table": rng.normal(size=(9, 12)), "weight": rng.normal(size=(32, 3))},
    }


@pytest.mark.parametrize("code", EXAMPLES)
def test_an_example_runs(code, tmp_path, monkeypatch, need):
    if "torch" in code:
        need(importlib.util.find_spec("torch"), "PyTorch comes with the torch extra")
    monkeypatch.chdir(tmp_path)
    exec(code, given())


@pytest.mark.parametrize(("model", "call"), RECIPES)
def test_a_recipe_gives_the_shape_that_its_model_uses(model, call):
    names = given()
    result = eval(call, names)
    shapes = {"rope": (2, 3, 5, 8), "alibi": (3, 5, 5), "weight": (3, 5, 5), "_2d": (14, 12)}
    assert result.shape == next((shape for word, shape in shapes.items() if word in call), (5, 12))
    if model == "T5's encoder":  # head 2's bias for a key 3 after the query is in bucket 16 + 3
        assert result[2, 1, 4] == names["weight"][19, 2]


@pytest.mark.parametrize("page", ["notebooks/README.md", "docs/teaching.md"])
def test_the_commands_that_mend_a_lesson(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cli.main(["copy", "."])
    advice = re.findall(r"`posenc ((?:reset|upgrade)[^`]*)`", PAGES[page])
    assert len(advice) >= 3
    assert [cli.main(words.split()) for words in advice] == [0] * len(advice)
