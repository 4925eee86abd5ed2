"""Bring a public file, or a part of one, from the Hugging Face hub into the cache."""

import hashlib
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http import HTTPStatus
from pathlib import Path
from typing import Any, NamedTuple

import platformdirs

from .advice import Advice, command
from .browser import IN_BROWSER, from_site

Report = Callable[[str, float], None]  # what is being done, and the share of it that is done

PATIENCE = 10  # seconds to wait for a connection, and for each further `TRICKLE` bytes
TRICKLE = 2**14


class Download(NamedTuple):
    """`size` bytes of a file, from byte `start`. The commit pins them, and the digest proves it."""

    label: str
    repository: str
    commit: str
    file: str
    start: int
    size: int
    sha256: str
    lesson: str = ""  # for which `posenc fetch` gets it

    def path(self, cache: Path) -> Path:
        """The digest in its name keeps it apart from any file of the user's own."""
        return cache / f"posenc-{self.label}-{self.sha256[:12]}.bin"


class Unavailable(OSError, Advice):
    """Something is not in the cache and could not be downloaded."""


def cache_folder() -> Path:
    """Where downloads are kept: $POSENC_CACHE, or else the user's cache folder."""
    chosen = os.environ.get("POSENC_CACHE") or platformdirs.user_cache_dir("posenc")
    return Path(chosen).expanduser()


def fetch(wanted: Download, cache: Path, progress: Report | None = None) -> Path:
    """The file in `cache` that holds these bytes, downloaded first if it is missing or damaged."""
    path = wanted.path(cache)
    if IN_BROWSER:
        return _copied_from_site(wanted, path)
    return _ensure(wanted, path, lambda: _download(wanted, path, progress or print_bar))


def _copied_from_site(wanted: Download, path: Path) -> Path:
    if _holds(path, wanted):
        return path
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        path.write_bytes(from_site(path.name))
        if not _holds(path, wanted):
            raise OSError("what arrived is not the file that was asked for")
    except OSError as error:
        raise Unavailable(
            f"{wanted.label} could not be loaded from the course's site: {error}. "
            "Check your connection, and run the cell again."
        ) from error
    return path


def derive(wanted: Download, cache: Path, write: Callable[[Path], None]) -> Path:
    """As `fetch`, for a file that is made from a download. `write` is given the path of a draft."""
    path = wanted.path(cache)

    def make() -> None:
        write(_draft(path))
        _draft(path).replace(path)

    return _ensure(wanted, path, make)


def _ensure(wanted: Download, path: Path, make: Callable[[], None]) -> Path:
    if _holds(path, wanted):
        return path
    from filelock import FileLock

    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_name(f".{path.stem}.lock")):
            if not _holds(path, wanted):  # or else a classmate has just fetched it
                make()
    except Unavailable:
        raise
    except OSError as error:
        raise Unavailable(
            f"Cannot save {wanted.label} in {path.parent}: {error.strerror}. "
            "Make room there and try again, or set POSENC_CACHE to a folder that you can write to."
        ) from error
    return path


def _draft(path: Path) -> Path:
    return path.with_name(f".{path.stem}.part")


def latest(repository: str, file: str, most: int) -> bytes:
    """Up to `most` bytes of a small file, as it stands today. A gated model gets your own token.

    With no answer from the hub, a copy that transformers has cached will do.
    """
    import huggingface_hub as hub
    from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

    headers = build_hf_headers()
    try:
        with _request(hub.hf_hub_url(repository, file), headers) as reply:
            return b"".join(_body(reply, most))
    except Exception as error:
        cached = hub.try_to_load_from_cache(repository, file)
        if isinstance(cached, str):
            with Path(cached).open("rb") as copy:
                return copy.read(most)
        raise Unavailable(
            f"{repository} is no file or folder here, and its {file} could not be downloaded: "
            f"{_why_not_given(error, file)}. If you have the file, give its path."
        ) from error


def _why_not_given(error: Exception, file: str) -> str:
    if not isinstance(error, _Refused):
        return f"the hub cannot be reached ({error})"
    if error.code == "GatedRepo":
        return "the model is gated. Accept its terms on the hub, then log in with `hf auth login`"
    if error.code == "EntryNotFound":
        return f"the model has no {file}"
    if error.status in (401, 404):
        return "the hub has no public model of that name. Check it, or log in with `hf auth login`"
    if error.status == 403:
        return "the hub answered 403, so access to it is refused"
    return f"the hub answered {error.status}"


class _Refused(OSError):
    def __init__(self, reply: Any) -> None:
        super().__init__(f"the hub answered {reply.status_code} {reply.reason_phrase}")
        self.status, self.code = reply.status_code, reply.headers.get("X-Error-Code")


@contextmanager
def _request(url: str, headers: dict[str, str]) -> Iterator[Any]:
    """One request, with no retry: the library's own calls can wait for ever."""
    import huggingface_hub as hub

    with hub.get_session().stream("GET", url, headers=headers, timeout=PATIENCE) as reply:
        if not reply.is_success:
            raise _Refused(reply)
        yield reply


def _body(reply: Any, most: int) -> Iterator[bytes]:
    """Up to `most` bytes of a reply, as they come, unless they slow to a trickle."""
    received = 0
    deadline, goal = time.monotonic() + PATIENCE, TRICKLE
    for chunk in reply.iter_bytes():
        yield chunk[: most - received]
        received += len(chunk)
        if received >= most:
            return
        if received >= goal:
            deadline, goal = time.monotonic() + PATIENCE, received + TRICKLE
        elif time.monotonic() > deadline:
            raise TimeoutError("it has all but stopped")


def bar(label: str, share: float) -> str:
    return f"[{'#' * round(20 * share):20}] {share:4.0%} {label}"


def print_bar(label: str, share: float) -> None:
    print(f"\r{bar(label, share)}", end="\n" if share == 1 else "", flush=True)


def _holds(path: Path, wanted: Download) -> bool:
    if not path.is_file() or path.stat().st_size != wanted.size:
        return False
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() == wanted.sha256


def _download(wanted: Download, path: Path, progress: Report) -> None:
    """Add to a draft, so that a download that was interrupted goes on from where it stopped."""
    draft, label = _draft(path), f"{wanted.label}, {wanted.size / 1e6:.3g} MB"
    with draft.open("ab") as file:
        resumed, shown = file.tell() > 0, -1
        for chunk in _remote_bytes(wanted, file.tell(), path.parent):
            file.write(chunk)
            percent = 100 * file.tell() // wanted.size
            if percent > shown:
                progress(label, percent / 100)
                shown = percent
    if _holds(draft, wanted):
        draft.replace(path)
        return
    draft.unlink()
    if not resumed:
        raise _unavailable(wanted, path.parent, "what arrived is not the file that was asked for")
    _download(wanted, path, progress)  # the old draft was at fault


def _remote_bytes(wanted: Download, done: int, cache: Path) -> Iterator[bytes]:
    """What is wanted, less the `done` bytes that are here. No token is sent."""
    import huggingface_hub as hub

    first, left = wanted.start + done, wanted.size - done
    if left <= 0:
        return
    url = hub.hf_hub_url(wanted.repository, wanted.file, revision=wanted.commit)
    headers = {"Range": f"bytes={first}-{first + left - 1}", "Accept-Encoding": "identity"}
    try:
        with _request(url, headers) as reply:
            if reply.status_code == HTTPStatus.PARTIAL_CONTENT or first == 0:
                yield from _body(reply, left)
            elif wanted.start > 0:
                raise OSError("the hub, or a proxy, would send the whole file in place of a part")
            # Or else a whole file cannot be resumed, and the caller starts it again.
    except Exception as error:
        raise _unavailable(wanted, cache, str(error) or type(error).__name__) from error


def _unavailable(wanted: Download, cache: Path, cause: str) -> Unavailable:
    only = ["--lesson", wanted.lesson] if wanted.lesson else []
    return Unavailable(
        f"{wanted.label} is not in {cache}, and downloading it failed: {cause}.\n"
        "Try again when you are connected. Or run this on a connected computer, and copy the "
        "files from posenc-downloads into that folder:\n    "
        + command("fetch", "posenc-downloads", *only)
        + _way_back()
    )


def _way_back() -> str:
    """In a lesson, running without the download wipes the saved pictures."""
    notebook = Path(os.environ.get("JPY_SESSION_NAME", "")).name  # set by Jupyter's server
    if not (notebook[:2].isdigit() and Path(notebook).is_file()):
        return ""
    return (
        "\nThis lesson can also be read without running it. To bring back its pictures and keep "
        "your answers, save it, run this in a terminal, and choose File > Reload Notebook from "
        f"Disk:\n    {command('reset', Path(notebook).absolute(), '--keep-answers')}"
    )
