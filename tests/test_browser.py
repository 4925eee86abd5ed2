"""The course as a student meets it: `posenc lab`, in Chromium."""

import importlib.util
import sys

from posenc import cli
from tools import lab
from tools.lab import expect


def assert_slider_moves_picture(scope, label):
    picture = scope.locator(f"{lab.PICTURE}:visible")
    expect(picture).to_have_js_property("naturalWidth", 1680)
    before, address = picture.screenshot(), picture.get_attribute("src")
    lab.handle(scope, label).press("ArrowRight")
    expect(picture).not_to_have_attribute("src", address)
    expect(picture).to_have_js_property("complete", True)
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
