"""Run a script in `sh`. Under Wine that is the shell of the Linux machine around it.

A script must make no symbolic link: Wine, in removing one, removes the file that it leads to.
"""

import os
import shlex
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from tests.system import IS_WINDOWS

#: Wine has the files of Linux on this drive.
POSIX_DRIVE = "Z:" if IS_WINDOWS else ""


def posix_path(path):
    """A path as that shell knows it, quoted."""
    if not IS_WINDOWS:
        return shlex.quote(str(path))
    drive, rest = os.path.splitdrive(Path(path).as_posix())
    return '"$WINEPREFIX"' + shlex.quote(f"/dosdevices/{drive.lower()}{rest}")


def run_sh(script):
    if not os.path.exists(f"{POSIX_DRIVE}/bin/sh"):
        pytest.skip("needs a POSIX shell")
    if not IS_WINDOWS:
        return subprocess.run(["/bin/sh", "-c", script], capture_output=True, text=True)

    import _winapi

    # Wine starts a Linux program, but gives no pipes to it and no way to wait for it.
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        lines = [
            f"export HOME={posix_path(Path.home())}",
            "unset XDG_CONFIG_HOME XDG_DATA_HOME XDG_CACHE_HOME",  # they hold Windows' paths
            script,
        ]
        (folder / "script").write_bytes("\n".join(lines).encode())
        run = (
            f"cd {posix_path(Path.cwd())}; T={posix_path(folder)}; "
            'sh "$T/script" >"$T/out" 2>"$T/err"; echo $? >"$T/ended"; mv "$T/ended" "$T/code"'
        )
        line = subprocess.list2cmdline(["sh", "-c", run])
        _winapi.CreateProcess(f"{POSIX_DRIVE}/bin/sh", line, None, None, False, 0, None, None, None)
        deadline = time.monotonic() + 300
        while not (folder / "code").exists():
            assert time.monotonic() < deadline, "the shell did not end"
            time.sleep(0.02)
        code, out, err = ((folder / file).read_bytes().decode() for file in ("code", "out", "err"))
    return subprocess.CompletedProcess(script, int(code), out, err)
