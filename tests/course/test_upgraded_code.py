"""After an upgrade, a student's code still runs, and so does the lesson's."""

import json
import shutil
from collections import defaultdict

import nbformat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nbclient import NotebookClient

from posenc.course import cli, editions, edits, stamps
from posenc.course.merge import NOTE, carry_over
from posenc.course.notebooks import code_cell, digest, is_code, marks, tags, text
from posenc.course.reading import free_names, statements

WORKED, LONG = "02_worked_example.ipynb", "11_long_context.ipynb"


def read(path):
    return json.loads(path.read_bytes())


def find(cells, words):
    return next(n for n, cell in enumerate(cells) if is_code(cell) and words in text(cell))


def results(cells):
    """What the student's own prints said, and the verdict on each answer."""
    said = set()
    for output in (output for cell in cells for output in cell.get("outputs", [])):
        assert output["output_type"] != "error", output["evalue"]
        words = "".join(output.get("text") or output["data"].get("text/plain", ""))
        said |= {line for line in words.splitlines() if line.startswith(("mine:", "✓ Right", "◇"))}
    return said


def run_all(path):
    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)
    NotebookClient(notebook, timeout=300, store_widget_state=False).execute()
    return results(notebook.cells)


@pytest.mark.parametrize("name", [WORKED, pytest.param(LONG, marks=pytest.mark.slow)])
@pytest.mark.parametrize("release", ["format1", "format2", "format3"])
def test_saved_work_runs_in_todays_lessons(saved, release, name):
    before = results(read(saved / release / name)["cells"])
    assert sum(line.startswith("✓") for line in before) == 3
    assert cli.main(["upgrade", str(saved / release)]) == 0
    assert run_all(saved / release / name) >= before


def as_released(path):
    """The lesson that a student's notebook was given as."""
    notebook = read(path)
    stamp = stamps.stamp_of(notebook, path.name)
    del notebook["metadata"]["posenc"]
    notebook["cells"] = [cell for cell in notebook["cells"] if cell["id"] in stamp.cells]
    for cell in filter(is_code, notebook["cells"]):
        cell["source"] = stamp.given_code(cell["id"])
        cell["metadata"]["tags"] = [tag for tag in tags(cell) if tag != "mine"]
    return notebook


def rewrite(cells):
    """What an editor might do to lesson 02."""

    def take(words, before=0, count=1):
        start = find(cells, words) - before
        return [cells.pop(start) for _ in range(count)]

    for cell in cells:  # names change, and so does all the prose
        source = text(cell).replace("denominators", "divisors")
        cell["source"] = source if is_code(cell) else f"{source} Reworded."
    cells[find(cells, "import numpy")]["source"] += "\nSHOWN = 3"
    n = find(cells, "divisors = [")  # a cell is split
    first, rest = cells[n]["source"].split("\n", 1)
    cells[n : n + 1] = [cells[n] | {"source": first}, code_cell(rest.strip()) | {"id": "split"}]
    for cell in cells:  # a function gains a parameter
        cell["source"] = cell["source"].replace("show_working(", "show_working(SHOWN, ")
    for words in "published = [", "for n in published", "for source, ladder":  # cells go
        take(words)
    take("slipped_exponents = ", before=1, count=3)  # and so does an exercise
    # Two exercises move up, one of them into new cells, above what their answers use.
    moved = take("def encode_position", before=1, count=3) + take("by_hand = ", before=1, count=3)
    for cell in moved[3:]:
        cell["id"] += "-moved"
    n = find(cells, "divisors = [")
    cells[n:n] = moved
    cells.insert(find(cells, "tokens = ["), code_cell("cat = 'a word'") | {"id": "word"})
    cells.insert(find(cells, "divisors = ["), code_cell("cat.upper()") | {"id": "shout"})


@pytest.fixture
def rewritten(saved, tmp_path, monkeypatch):
    """A later release, with lesson 02 rewritten and a lesson 00."""
    (later := tmp_path / "later").mkdir()
    for name in "README.md", "playground.ipynb":
        shutil.copy(editions.LESSONS / name, later)
    lesson = as_released(saved / "format2" / WORKED)
    (later / "00_first.ipynb").write_text(json.dumps(lesson | {"cells": []}))
    rewrite(lesson["cells"])
    (later / WORKED).write_text(json.dumps(lesson))
    monkeypatch.setattr(editions, "LESSONS", later)


@pytest.mark.parametrize("release", ["format1", "format2"])
def test_saved_work_runs_in_a_rewritten_lesson(saved, rewritten, capsys, release):
    lesson = saved / release / WORKED
    before = results(read(lesson)["cells"])
    assert cli.main(["upgrade", str(lesson.parent)]) == 0
    assert run_all(lesson) >= before
    assert (lesson.parent / "00_first.ipynb").exists()

    cells, said = read(lesson)["cells"], capsys.readouterr().out
    for words, name in [("by_hand = math", "`denominators`"), ("[1::2]) / 4", "`published`")]:
        n = find(cells, words)
        assert f"{WORKED}, cell {n + 1}," in said
        assert (name in said, name in text(cells[n - 1])) == (True, True)
    assert sum("by_hand =" in text(cell) for cell in cells) == 1
    assert "mine" in tags(cells[find(cells, "import numpy")])


def test_answers_still_run_when_a_reset_undoes_the_edits_that_they_need(saved):
    lesson = saved / "format2" / WORKED
    verdicts = {line for line in results(read(lesson)["cells"]) if line.startswith("✓")}
    assert cli.main(["reset", str(lesson), "--keep-answers"]) == 0
    cells = read(lesson)["cells"]
    assert "math" not in text(cells[find(cells, "import numpy")])
    assert run_all(lesson) >= verdicts


def test_the_code_of_every_lesson_in_formats_1_and_2_is_known(version_1, saved):
    for path in [*version_1.glob("student/*.ipynb"), *saved.glob("*/*.ipynb")]:
        stamp = stamps.stamp_of(notebook := read(path), path.name)
        assert stamp.lesson == path.name
        for cell in filter(is_code, notebook["cells"]):
            if cell["id"] in stamp.cells:
                assert digest(stamp.given_code(cell["id"])) == stamp.cells[cell["id"]]


# Small lessons, written as {id: code}.


def notebook_of(sources, **metadata):
    cells = [code_cell(source) | {"id": name} for name, source in sources.items()]
    for cell in cells:
        cell["metadata"] = metadata.get(cell["id"], {})
    return {"cells": cells, "metadata": {"posenc": {}}}


def upgraded(lesson, theirs, newer, edition="student"):
    lesson, theirs, newer = (n if "cells" in n else notebook_of(n) for n in (lesson, theirs, newer))
    cells = lesson["cells"]
    stamp = stamps.Stamp(
        *(3, "0.4.0", edition, ""),
        cells={cell["id"]: digest(text(cell)) for cell in cells},
        lesson="",
        code={digest(text(cell)): text(cell) for cell in cells},
        marks={cell["id"]: " ".join(marks(cell)) for cell in cells},
    )
    notebook, remarks = carry_over(theirs, stamp, newer, keep_edits=True)
    return notebook["cells"], remarks


def run(cells):
    """What the code gave to `say`, by label."""
    said = defaultdict(list)
    names = {"say": lambda label, value: said[label].append(repr(value))}
    for cell in filter(is_code, cells):
        exec(text(cell), names)
    return {label: " ".join(values) for label, values in said.items()}


@pytest.mark.parametrize(
    ("lesson", "theirs", "newer", "expected", "remarked"),
    [
        pytest.param(
            {"a": "n = 2\n\nsay('n', n)"},
            {"a": "n = 5\n\nsay('n', n)"},
            {"a": "n = 2\n\nsay('twice', 2 * n)"},
            {"twice": "10"},
            "",
            id="both edit other lines",
        ),
        pytest.param(
            {"a": "n = 2"},
            {"a": "n = 5\nsay('mine', n)"},
            {"a": "n = 3", "b": "say('n', n)"},
            {"mine": "5", "n": "3"},
            "The lesson's version follows",
            id="both edit one line",
        ),
        pytest.param(
            {"a": "for i in [1]:\n    x = i\n    y = 0"},
            {"a": "for i in [1]:\n    x = i\n    y = 0\n    say('mine', x)"},
            {"a": "for i in [1]:\n    z = i\n    y = 0"},
            {"mine": "1"},
            "You wrote this",
            id="the lesson renames what their line uses",
        ),
        pytest.param(
            {"a": "rows = []\nrows.append(1)"},
            {"a": "rows = []\nrows.append(1)\nsay('mine', rows)"},
            {"a": "rows = []", "b": "rows.append(1)"},
            {"mine": "[1]"},
            "",
            id="their line follows the half of a split cell that it came after",
        ),
        pytest.param(
            {"a": "t = [0, 0]", "b": "for i in (0, 1):\n    t[i] = i + 1"},
            {"a": "t = [0, 0]", "b": "for i in (0, 1):\n    t[i] = i + 1\nsay('mine', t)"},
            {"c": "i = 7", "d": "say('i', i)"},
            {"mine": "[1, 2]", "i": "7"},
            "`t`",
            id="a dropped cell",
        ),
        pytest.param(
            {"a": "k = 1", "b": "t = [k]"},
            {"a": "k = 1", "b": "t = [k]", "x": "say('mine', t)"},
            {"a": "k = 7", "c": "say('k', k)"},
            {"mine": "[1]", "k": "7"},
            "`t`",
            id="a dropped name was made from one that has changed",
        ),
        pytest.param(
            {"a": "pass", "b": "pass"},
            {"a": "pass", "x": "n = 1", "b": "pass", "y": "say('mine', n)"},
            {"a": "pass", "b": "n = 2", "c": "say('n', n)"},
            {"mine": "1", "n": "2"},
            "`n`",
            id="the lesson takes a name of theirs",
        ),
        pytest.param(
            {"a": "n = 2", "b": "say('n', n)"},
            {"a": "n = 2", "x": "n = 9", "b": "say('n', n)"},
            {"a": "n = 2", "b": "say('n + 1', n + 1)"},
            {"n + 1": "10"},
            "",
            id="a value that they set for the lesson",
        ),
        pytest.param(
            {"a": "def f():\n    return k", "b": "k = 4"},
            {"a": "def f():\n    return k", "b": "k = 4", "x": "say('mine', f())"},
            {"c": "pass"},
            {"mine": "4"},
            "`f`, `k`",
            id="a function that reads a later name",
        ),
    ],
)
def test_a_small_lesson(lesson, theirs, newer, expected, remarked):
    cells, remarks = upgraded(lesson, theirs, newer)
    words = " ".join(remark.words for remark in remarks)
    assert (run(cells), remarked in words, bool(words)) == (expected, True, bool(remarked))


def test_an_answer_keeps_the_value_that_it_was_worked_out_from():
    def lesson(first, answer):
        code = {"a": first, "b": answer, "c": 'exercises.check("by_hand", by_hand)', "d": "n"}
        return notebook_of(code, b={"tags": ["exercise"]})

    stub = "by_hand = ..."
    cells, _ = upgraded(
        lesson("n = 2", stub), lesson("n = 2", "by_hand = n"), lesson("n = 3", stub)
    )
    for cell in cells:
        cell["source"] = {"c": "say('answer', by_hand)", "d": "say('n', n)"}.get(
            cell["id"], text(cell)
        )
    assert run(cells) == {"answer": "2", "n": "3"}


def test_what_may_no_longer_work_is_named_and_does_not_stop_run_all():
    cells, (remark,) = upgraded(
        {"a": "n = [2]"}, {"a": "n = [2]", "x": "n[0]"}, {"a": "n = 2", "b": "n + 1"}
    )
    assert (remark.number, remark.first_line, "`n`" in remark.words) == (3, "n[0]", True)
    assert text(cells[1]) == f"{NOTE} {remark.words}"
    notebook = nbformat.v4.new_notebook(cells=nbformat.from_dict(cells))
    NotebookClient(notebook, timeout=300).execute()
    assert [cell.outputs[0].output_type for cell in notebook.cells[2:]] == [
        "error",
        "execute_result",
    ]


def test_a_teachers_solution_is_never_copied_out_of_its_marks():
    secret = "### BEGIN SOLUTION\nkey = 42\n### END SOLUTION"
    lesson = {"a": "pass", "b": "pass"}
    theirs = {"a": "pass", "x": secret, "b": "pass", "y": "key"}
    cells, (remark,) = upgraded(lesson, theirs, {"b": "pass", "a": "pass"}, "nbgrader")
    assert [text(cell) for cell in cells if "42" in text(cell)] == [secret]
    assert "`key`" in remark.words


def test_their_tags_and_slides_stay_and_the_lessons_are_brought_up_to_date():
    def slides(kind, *tags):
        return {"slideshow": {"slide_type": kind}, "tags": list(tags)}

    code = {"a": "1", "b": "2"}
    lesson = notebook_of(code, a=slides("slide", "quoted"), b=slides("slide"))
    theirs = notebook_of(code, a=slides("slide", "quoted", "hard"), b=slides("skip", "easy"))
    theirs["cells"][1]["metadata"]["editable"] = False
    newer = notebook_of({"a": "3", "b": "4"}, a=slides("fragment", "new"), b=slides("fragment"))
    assert [cell["metadata"] for cell in upgraded(lesson, theirs, newer)[0]] == [
        slides("fragment", "new", "hard"),
        slides("skip", "easy") | {"editable": False},
    ]


@pytest.mark.parametrize(
    ("theirs", "own"),
    [
        ("a = 1\n# why?\nb = 2", "# why?"),
        ("a = 1  # why?\nb = 2", "# a = 1  # why?"),
        ("a = 1\nb = 2\n%timeit a + b\n!ls\nb?", "%timeit a + b\n!ls\nb?"),
        ("\n\na = 1\n@cache\ndef f():\n    pass\nb = 2", "@cache\ndef f():\n    pass"),
        ("a = 1\nb = (", "a = 1\nb = ("),
    ],
)
def test_the_part_of_a_cell_that_is_their_own(theirs, own):
    assert edits.own_part("a = 1\nb = 2", theirs) == own


@pytest.mark.parametrize(
    ("source", "reads", "binds"),
    [
        ("x = x + [i * k for i in rows]", "x k rows", "x"),
        ("def f(a, b=c):\n    d = a + e\n    return f(d)", "c e", "f"),
        ("class A(B):\n    def m(self):\n        return g(A)", "B g", "A"),
        ("import a.b, c as d\nfrom e import f", "", "a d f"),
        ("%%time\nwith o as p:\n    q, r[s] = p", "o r s", "p q"),
        ("%timeit -n 3 f(lambda v: v + w)", "f w", ""),
        ("total += f'{z}'", "total z", ""),
    ],
)
def test_the_names_that_code_reads_and_binds(source, reads, binds):
    bound = {name for statement in statements(source) for name in statement.binds}
    assert (free_names(source), bound) == (set(reads.split()), set(binds.split()))


def draw_lines(data, known, label):
    """Code that uses only the names in `known`, to which it adds those that it sets."""
    lines = []
    for _ in range(data.draw(st.integers(1, 3))):
        name, number = data.draw(st.sampled_from("pqrs")), data.draw(st.integers(0, 9))
        used = data.draw(st.sampled_from([*sorted(known), "[]"]))
        lines.append(f"{name} = {used} + [{number}]")
        known.add(name)
    return [*lines, f"say({label!r}, {data.draw(st.sampled_from(sorted(known)))})"]


@settings(max_examples=200)
@given(st.data())
def test_whatever_the_rewrite_their_code_says_what_it_did_or_they_are_told(data):
    lesson, theirs, known, also_known = {}, {}, set(), set()
    for name in "abcd":
        lesson[name] = theirs[name] = "\n".join(draw_lines(data, known, name))
        also_known |= known
        work = data.draw(st.sampled_from(["none", "in the cell", "below it"]))
        if work != "none":
            lines = "\n".join(draw_lines(data, also_known, f"mine {name}"))
            cell = name if work == "in the cell" else f"mine-{name}"
            theirs[cell] = f"{theirs.get(cell, '')}\n{lines}".strip()
    newer, known = {}, set()
    for name in data.draw(st.lists(st.sampled_from("abcdef"), unique=True)):
        can_stay = name in lesson and free_names(lesson[name]) <= {"say", *known}
        if can_stay and data.draw(st.booleans()):
            newer[name] = lesson[name]
            known |= {bound for one in statements(lesson[name]) for bound in one.binds}
        else:
            newer[name] = "\n".join(draw_lines(data, known, name))

    cells, remarks = upgraded(lesson, theirs, newer)
    before, after = run(notebook_of(theirs)["cells"]), run(cells)
    assert newer.keys() <= after.keys()
    if not any("Run it, and see" in remark.words for remark in remarks):
        assert all(after[label] == before[label] for label in before if "mine" in label)
    assert {label for label in before if "mine" in label} <= after.keys()
