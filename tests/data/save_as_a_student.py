"""Make `saved.tar.xz`: lessons that earlier releases laid out, ran and saved, in JupyterLab.

From the root of a clone: python -m tests.data.save_as_a_student
"""

import json
import os
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from tools import lab

RELEASES = {"format1": "8f3be83", "format2": "eeb634e", "format3": "5268b32"}
ONE_PIXEL = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg=="
)

ENCODE = """def encode_position(position, d_model):
    turned = [position * speed(i, d_model) for i in range(d_model // 2)]
    return np.array([wave(a) for a in turned for wave in (math.sin, math.cos)])"""
RAISED = """def raised_base(base, stretch, head_dim):
    return base * math.pow(stretch, head_dim / (head_dim - 2))"""

# Each step is an action, words that pick a cell, and what the student types.
WORK = {
    "02_worked_example.ipynb": [
        ("append", "import numpy", "import math"),
        ("tag", "import numpy", "mine"),
        ("append", "denominators = [", 'print("mine: pairs", len(denominators))'),
        ("add", "denominators = [", "def speed(i, d):\n    return 10000 ** (-2 * i / d)"),
        ("append", "def show_working", '    print("mine: worked", pos)'),
        ("add", "show_working(4)", "show_working(3)"),
        ("add", "for token, row in", 'print(f"mine: corner {table[4, 0]:.3f}")'),
        ("answer", "slipped_exponents = ", "slipped_exponents = np.log10(published[1::2]) / 4"),
        ("answer", "by_hand = ", "cat = 50 / denominators[2]\nby_hand = math.sin(cat)"),
        ("answer", "def encode_position", ENCODE),
        ("answer", "why_slow_pairs = ", 'why_slow_pairs = "For long texts, naïvely. 猫"'),
    ],
    "11_long_context.ipynb": [
        ("append", "import numpy", "import math"),
        ("append", "turns = trained * frequencies / (2", "TAU = 2 * math.pi  # one turn"),
        ("add", 'print("slowed by", frequencies / ', 'print("mine: linear", {linear})'),
        ("answer", "def raised_base", RAISED),
        ("replace", "def blend", ("trained * frequencies", "trained * frequencies / TAU")),
        ("answer", "first_lost_position = ", "first_lost_position = 16 * trained + 1"),
    ],
}
# Where a release's cells have other words than those above.
REWORDED = {
    "format1": {"{linear}": "linear.frequencies[0]"},
    "format2": {"{linear}": 'scaled("linear").frequencies[0]'},
    "format3": {
        "{linear}": "interpolated[0]",
        "for token, row in": "table = np.zeros",
        "published[1::2]": "[17.78, 562.3]",
    },
}

DO = """([action, words, typed]) => {
    const model = window.jupyterapp.shell.currentWidget.content.model.sharedModel;
    const index = model.cells.findIndex(c => c.cell_type === 'code' && c.source.includes(words));
    const cell = model.cells[index];
    if (action === 'append') cell.source += '\\n' + typed;
    if (action === 'answer') cell.source = typed;
    if (action === 'replace') cell.source = cell.source.replace(...typed);
    if (action === 'tag') cell.setMetadata('tags', [typed]);
    if (action === 'add') model.insertCell(index + 1, {cell_type: 'code', source: typed});
    return cell.id;
}"""


def work_through(name, commit, scratch):
    release, folder = scratch / commit, scratch / name
    release.mkdir()
    subprocess.run(f"git archive {commit} | tar -x -C {release}", shell=True, check=True)
    if name == "format1":  # the one dependency that it had and we do not
        install = ["pip", "install", "--quiet", "--no-deps", "--target", release, "imagecodecs"]
        subprocess.run([sys.executable, "-m", *install], check=True)
    old = {"PYTHONPATH": os.fspath(release)}
    with (
        lab.posenc_lab(folder, scratch / "home" / name, **old) as server,
        lab.browser_page() as page,
    ):
        for lesson, steps in WORK.items():
            lab.open_notebook(page, server, lesson)
            for step in map(json.dumps, steps):
                for usual, own in REWORDED[name].items():
                    step = step.replace(usual, json.dumps(own)[1:-1])
                page.evaluate(DO, json.loads(step))
            lab.command(page, "notebook:run-all-cells")
            lab.command(page, "docmanager:save")
    return folder


def without_pictures(path):
    notebook = json.loads(path.read_bytes())
    for cell in notebook["cells"]:
        for output in cell.get("outputs", []):
            assert output["output_type"] != "error", output["evalue"]
            if "image/png" in output.get("data", {}):
                output["data"]["image/png"] = ONE_PIXEL
    path.write_text(json.dumps(notebook, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")


def anonymous(entry):
    return entry.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


def main():
    target = Path(__file__).with_name("saved.tar.xz")
    with tempfile.TemporaryDirectory() as scratch, tarfile.open(target, "w:xz") as archive:
        for name, commit in RELEASES.items():
            folder = work_through(name, commit, Path(scratch))
            for lesson in WORK:
                without_pictures(folder / lesson)
            for file in [*WORK, "README.md", ".posenc.json"]:
                if (folder / file).exists():
                    archive.add(folder / file, f"{name}/{file}", filter=anonymous)


if __name__ == "__main__":
    main()
