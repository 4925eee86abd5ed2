"""The course as a student meets it: `posenc lab`, in Chromium."""

import importlib.util
import sys

import pytest

from posenc import cli
from tools import lab
from tools.lab import expect


def assert_slider_moves_picture(scope, label):
    picture = scope.locator(f"{lab.PICTURE}:visible")
    before, readout = picture.screenshot(), scope.locator(".posenc-readout:visible")
    said = readout.inner_text()
    lab.handle(scope, label).press("ArrowRight")
    expect(readout).not_to_have_text(said)
    assert picture.screenshot() != before


def test_from_the_command_to_a_moving_picture(page, tmp_path):
    with lab.posenc_lab(tmp_path / "my leçons", tmp_path / "home") as server:
        lab.open_notebook(page, server)
        expect(page.locator(".jp-Notebook h1")).to_contain_text("01 · Why position?")
        cell = lab.scroll_to(page, "explore.clocks()")
        expect(cell.locator(".jp-RenderedImage img")).to_have_js_property("naturalWidth", 1680)

        lab.command(page, "notebook:run-all-cells")
        assert_slider_moves_picture(lab.scroll_to(page, "explore.clocks()"), "Position")
        check = lab.scroll_to(page, 'exercises.check("binary_code"')
        check.get_by_text("Hint 1").click()
        expect(check.get_by_text("The fastest bit is")).to_be_visible()


def test_a_deck_has_live_sliders_on_one_screen(page, tmp_path, need):
    need(importlib.util.find_spec("jupyterlab_deck"), "jupyterlab-deck comes with the teach extra")
    with lab.posenc_lab(tmp_path / "lessons", tmp_path / "home") as server:
        lab.open_notebook(page, server, "04_heatmap.ipynb")
        lab.command(page, "notebook:run-all-cells")
        # The deck keeps the notebook's scroll position, so start from the top, as the guide says.
        cell = lab.scroll_to(page, "# 04")
        page.locator(".jp-WindowedPanel-outer").evaluate("panel => panel.scrollTop = 0")
        expect(cell).to_be_in_viewport(ratio=1)
        lab.command(page, "deck:start")
        expect(page.locator("body")).to_have_attribute("data-jp-deck-mode", "presenting")

        def reached_the_explorer():
            return "explore.heatmap" in cell.inner_text() or lab.command(page, "deck:forward")

        lab.wait_until(reached_the_explorer)
        expect(cell.locator(".jp-OutputArea")).to_be_in_viewport(ratio=1)
        assert_slider_moves_picture(cell, "Probe row")


def test_voila_serves_the_playground_without_code(page, tmp_path, need):
    need(importlib.util.find_spec("voila"), "Voilà comes with the teach extra")
    cli.main(["copy", str(tmp_path)])
    port = lab.free_port()
    command = [
        sys.executable,
        "-m",
        "voila",
        "playground.ipynb",
        "--no-browser",
        f"--port={port}",
        "--token=test",
    ]
    with lab.serving(command, tmp_path, port):
        page.goto(f"http://127.0.0.1:{port}/?token=test")
        page.get_by_text("Sinusoids", exact=True).click()
        page.get_by_text("Heatmap", exact=True).click()
        expect(page.get_by_text("This column is")).to_be_in_viewport(ratio=1)
        assert_slider_moves_picture(page, "Probe row")
        assert "import" not in page.inner_text("body")


@pytest.mark.parametrize("as_on_a_hub", [False, True])
def test_saved_and_reopened_on_a_new_server(page, tmp_path, as_on_a_hub):
    name, readout = "04_heatmap.ipynb", "PE(20, 42) = -0.956"
    cli.main(["copy", str(tmp_path / "lessons")])
    program = ("jupyterlab", "--allow-root") if as_on_a_hub else ("posenc", "lab")
    with lab.posenc_lab(tmp_path / "lessons", tmp_path / "monday", program=program) as server:
        lab.open_notebook(page, server, name)
        lab.command(page, "notebook:run-all-cells")
        cell = lab.scroll_to(page, "explore.heatmap()")
        expect(cell.locator(".posenc-readout")).to_contain_text(readout)
        lab.command(page, "docmanager:save")
        assert_slider_moves_picture(cell, "Probe row")  # saving leaves it live
        lab.command(page, "docmanager:save")
    assert b"widget-view" not in (tmp_path / "lessons" / name).read_bytes()
    with lab.posenc_lab(tmp_path / "lessons", tmp_path / "tuesday", program=program) as server:
        lab.open_notebook(page, server, name)
        cell = lab.scroll_to(page, "explore.heatmap()")
        expect(cell.locator(".jp-RenderedImage img")).to_have_js_property("naturalWidth", 1680)
        expect(cell.get_by_text(readout)).to_be_visible()
        expect(cell.get_by_text("Run the cells to move it")).to_be_visible()
        assert "model not found" not in page.inner_text("body")
