"""Write a file so that no reader ever sees half of it."""

import os
import shutil
import uuid
from pathlib import Path


def write_whole(path: Path, content: bytes, *, replace: bool) -> bool:
    """Write beside `path`, then give the finished file that name. Return whether it was written.

    Without `replace`, whatever has that name stays, even if it appeared a moment ago.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with draft.open("xb") as file:
            if replace and path.exists():
                shutil.copymode(path, draft)  # a private file stays private
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if not replace:
            try:
                os.link(draft, path)  # unlike a rename, this fails if the name is taken
                return True
            except OSError:  # or the disk has no links, as on many USB sticks
                if os.path.lexists(path):
                    return False
        draft.replace(path)
        return True
    finally:
        draft.unlink(missing_ok=True)
