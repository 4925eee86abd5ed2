"""Commands to print as advice. Each runs as printed, from where the user stands."""

import os
import shlex
import shutil
import subprocess
import sys
import sysconfig

SCRIPTS = sysconfig.get_path("scripts")


def command(*words: str | os.PathLike[str]) -> str:
    """`posenc` with these words, spelled out in full unless that name alone finds this copy."""
    found = shutil.which("posenc")
    ours = found is not None and found == shutil.which("posenc", path=SCRIPTS)
    line = [*(["posenc"] if ours else [sys.executable, "-m", "posenc"]), *map(str, words)]
    return subprocess.list2cmdline(line) if os.name == "nt" else shlex.join(line)
