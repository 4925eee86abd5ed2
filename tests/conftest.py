import importlib.util
import json
import os
import subprocess
import sys
import sysconfig
import tarfile
from pathlib import Path

import pytest

from posenc.course import editions
from tools import lab


@pytest.fixture(scope="session")
def notebooks():
    return {path.name: json.loads(path.read_bytes()) for path in editions.LESSONS.glob("*.ipynb")}


@pytest.fixture(scope="session")
def has_browser(need):
    need(importlib.util.find_spec("playwright"), "Playwright comes with the browser extra")
    need(lab.CHROMIUM, "there is no chromium on PATH")


@pytest.fixture
def page(has_browser):
    with lab.browser_page() as page:
        yield page


@pytest.fixture
def version_1(tmp_path):
    """The three editions as commit 8f3be83 wrote them, less their pictures, in three folders."""
    with tarfile.open(Path(__file__).parent / "data/version1.tar.xz") as archive:
        archive.extractall(tmp_path / "Zoë's old lessons", filter="data")
    return tmp_path / "Zoë's old lessons"


@pytest.fixture
def saved(tmp_path):
    """A student's folders, format1 to format3, as data/save_as_a_student.py made them."""
    with tarfile.open(Path(__file__).parent / "data/saved.tar.xz") as archive:
        archive.extractall(tmp_path / "saved", filter="data")
    return tmp_path / "saved"


@pytest.fixture
def follow(tmp_path):
    """Runs the last command that a message advises, as printed, with no environment activated."""

    def follow(message, **options):
        line = [line for line in message.splitlines() if line.startswith("    ")][-1]
        bare = {"PATH": os.defpath} if not line.startswith("    posenc") else {}
        options = {"cwd": tmp_path, "env": os.environ | bare} | options
        return subprocess.run(
            line, shell=True, check=True, capture_output=True, text=True, **options
        )

    return follow


@pytest.fixture
def nbgrader(tmp_path, need):
    need(importlib.util.find_spec("nbgrader"), "nbgrader comes with the teach extra")

    def nbgrader(*words):
        path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])  # for alembic
        done = subprocess.run(
            [sys.executable, "-m", "nbgrader", *words],
            cwd=tmp_path,
            env=os.environ | {"PATH": path},
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == 0, done.stderr

    return nbgrader
