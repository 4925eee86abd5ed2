"""The model's writing follows the picture, and is never out of step with the controls."""

import pytest

from posenc import explore, language
from posenc.explore.lesson13 import SENTENCE, WRITTEN, _visible
from tools import lab, tiny_pythia


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tiny_pythia.save(tmp_path_factory.mktemp("tiny"))


@pytest.fixture(scope="module")
def model(folder):
    return language.load(folder=folder)


def writing(model, spacing):
    text = model.generate(SENTENCE, WRITTEN, lambda x, p: model.turn(x, spacing * p))
    return f"It writes next: “{_visible(text)}”"


def listened_to(explorer):
    sent = []
    explorer.screen.send = lambda said: sent.append(said) if "frame" in said else None
    return sent


def ask_for_more(explorer):
    explorer.screen._hear(None, {"kind": "more"}, None)


def test_the_picture_comes_before_any_writing_and_a_move_drops_the_old_writing(model):
    lengths = []

    def noting(x, positions):
        lengths.append(len(positions))
        return model.turn(x, positions)

    explorer = explore.surprise(model=model, turn=noting)
    sent = listened_to(explorer)
    lengths.clear()
    explorer.controls["spacing"].value = 0
    assert 1 not in lengths and any(sent[0]["frame"]["parts"])
    ask_for_more(explorer), ask_for_more(explorer)
    sent.clear()
    explorer.controls["spacing"].value = 8
    assert sent[0]["frame"]["readout"].endswith("It writes next: ")
    while sent[-1]["unfinished"]:
        ask_for_more(explorer)
    assert sent[-1]["frame"]["readout"].endswith(writing(model, 8))
    assert writing(model, 8) != writing(model, 0)


@pytest.mark.parametrize(
    "read",
    [repr, lambda e: e.text, lambda e: e.scene.readout, lambda e: e.still()[0]["text/plain"]],
)
def test_python_and_stills_get_all_the_writing_with_no_browser(model, read):
    explorer = explore.surprise(model=model)
    sent = listened_to(explorer)
    explorer.controls["spacing"].value = 8
    assert "".join(writing(model, 8).split()) in "".join(read(explorer).split())
    assert sent[-1]["frame"]["readout"].endswith(writing(model, 8))


def test_an_error_while_writing_takes_the_place_of_the_picture(model):
    def fragile(x, positions):
        if len(positions) == 1 and positions[0] > 100:
            raise IndexError("past my table")
        return x

    explorer = explore.surprise(model=model, turn=fragile)
    sent = listened_to(explorer)
    with pytest.raises(IndexError):
        explorer.move(start=200)
    assert sent[-1]["frame"]["readout"] == explorer.text == "IndexError: past my table"
    assert not sent[-1]["unfinished"]


def test_the_writing_arrives_in_jupyterlab_after_quick_moves(model, folder, page, tmp_path):
    call = f"explore.surprise(model=language.load(folder={str(folder)!r}))"
    lab.write_notebook(tmp_path / "a.ipynb", "from posenc import explore, language", call)
    with lab.posenc_lab(tmp_path, tmp_path / "home") as server:
        lab.open_notebook(page, server, "a.ipynb")
        lab.command(page, "notebook:run-all-cells")
        lab.handle(page, "Step per token").focus()
        for _ in range(5):
            page.keyboard.press("ArrowRight")
            page.wait_for_timeout(60)
        lab.expect(page.locator(".posenc-readout")).to_contain_text(writing(model, 8))
