"""Build JupyterLite with the lessons in it, and put it in a site's folder."""

import json
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from jupyter_core.paths import jupyter_path

from ..._core import downloads
from ..._core.files import write_whole
from ...pretrained import tables
from .. import editions, notebooks
from ..folder import Refusal
from . import APP, lessons, packages, runtime
from .licences import write_licences

MANIFEST = "posenc-files.json"
KERNEL = "@jupyterlite/pyodide-kernel-extension"
WIDGETS = ("jupyterlab_widgets", "anywidget")
SETTINGS = {
    "@jupyterlab/docmanager-extension:plugin": {
        "autosaveInterval": 2,
        "defaultViewers": {"markdown": "Markdown Preview"},
    },
}


def write_app(site: Path, say: Callable[[str], None]) -> None:
    """Write the folder `APP` in `site`, or bring it up to date."""
    earlier = _earlier_files(site / APP)
    python = runtime.fetch(say)
    say("Building JupyterLite with the lessons in it")
    with tempfile.TemporaryDirectory() as scratch:
        _publish(_build(Path(scratch), python), site / APP, earlier)
    write_whole(site / ".nojekyll", b"", replace=False)  # or GitHub Pages leaves some files out


def _build(scratch: Path, python: Path) -> Path:
    app, names = scratch / "_output", editions.notebook_names("student")
    published = {name: lessons.published(name) for name in names}
    (scratch / "files").mkdir()
    for name, notebook in published.items():
        (scratch / "files" / name).write_bytes(notebooks.dump(notebook))
    (scratch / "files" / editions.MAP).write_text(lessons.course_map(), encoding="utf-8")
    _write_json(scratch / "overrides.json", SETTINGS)
    _write_json(scratch / "jupyter_lite_config.json", _build_settings(python / "wheels"))
    runtime.run("Building JupyterLite", "-m", "jupyterlite_core", "build", folder=scratch)

    pyodide = shutil.copytree(python / "pyodide", app / "static/pyodide")
    loaded = packages.add_wheels(pyodide, app / "extensions" / KERNEL / "static/pypi", published)
    for name in tables.MODELS:
        shutil.copy(_table(name, scratch), pyodide)
    _configure(app / "jupyter-lite.json", loaded)
    _add_script(app)
    shutil.copy(app / "icon-120x120.png", app / "lab/favicon.ico")  # which is 0.3 MB
    digests = {name: one["metadata"]["posenc"]["digest"] for name, one in published.items()}
    _write_json(app / "published.json", digests)
    write_licences(app, python / "wheels")
    return app


def _table(name: str, scratch: Path) -> Path:
    path = tables.download_of(name).path(scratch)
    tables.fetch(name, downloads.cache_folder()).tofile(path)
    return path


def _build_settings(wheels: Path) -> dict[str, Any]:
    """Our three extensions, and none of the others that the teacher may have installed."""
    kernel = next(p for root in jupyter_path("labextensions") if (p := Path(root, KERNEL)).is_dir())
    widgets = [next(wheels.glob(f"{name}-*.whl")) for name in WIDGETS]
    return {
        "LiteBuildConfig": {
            "apps": ["lab"],
            "no_sourcemaps": True,
            "no_unused_shared_packages": True,
            "ignore_sys_prefix": True,
            "federated_extensions": [str(path) for path in (kernel, *widgets)],
        }
    }


def _configure(path: Path, loaded: list[str]) -> None:
    config = json.loads(path.read_bytes())
    kernel = {
        "pyodideUrl": "./static/pyodide/pyodide.mjs",
        "disablePyPIFallback": True,
        "loadPyodideOptions": {"packages": loaded, "env": {"PYTHONSTARTUP": packages.STARTUP}},
    }
    config["jupyter-config-data"] |= {
        "appName": "posenc",
        "exposeAppInBrowser": True,
        "litePluginSettings": {f"{KERNEL}:kernel": kernel},
        # A workspace that was remembered would open every earlier lesson, and start its kernel.
        "enableMemoryStorage": True,
        "workspacesStorageDrivers": ["memoryStorageDriver"],
        "contentsStorageDrivers": ["asyncStorage"],
    }
    _write_json(path, config)


def _add_script(app: Path) -> None:
    shutil.copy(runtime.HERE / "course.js", app)
    page = app / "lab/index.html"
    script = b'<script src="../course.js"></script></head>'
    page.write_bytes(page.read_bytes().replace(b"</head>", script, 1))


def _earlier_files(folder: Path) -> set[str]:
    """What an earlier build put in the folder. Any other file there is someone's own."""
    if (folder / MANIFEST).is_file():
        return set(json.loads((folder / MANIFEST).read_bytes())) & _files_in(folder)
    if _files_in(folder):
        raise Refusal(f"{folder} holds files that posenc did not write. Move them, or rename it.")
    return set()


def _publish(built: Path, folder: Path, earlier: set[str]) -> None:
    now = _files_in(built)
    _list_files(folder, now | earlier)  # first, so that a build that is stopped can be finished
    for name in sorted(now):
        path, content = folder / name, (built / name).read_bytes()
        if not path.is_file() or path.read_bytes() != content:
            write_whole(path, content, replace=True)
    for name in earlier - now:
        (folder / name).unlink()
    _list_files(folder, now)


def _files_in(folder: Path) -> set[str]:
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


def _list_files(folder: Path, names: set[str]) -> None:
    write_whole(folder / MANIFEST, json.dumps(sorted(names), indent=0).encode(), replace=True)


def _write_json(path: Path, content: Any) -> None:
    path.write_text(json.dumps(content, indent=1), encoding="utf-8")
