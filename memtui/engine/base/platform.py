"""All that differs between operating systems. Linux and macOS are supported."""

import errno
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from filelock import BaseFileLock

# From this many files on, one sync of the whole system is quicker than one for each.
_BULK = 200
TERMINAL_DEVICE = "/dev/tty"
# Each command, and the variable that must be set for it to have anywhere to copy to.
_CLIPBOARDS = (
    ("pbcopy", "PATH"),
    ("wl-copy", "WAYLAND_DISPLAY"),
    ("xclip -selection clipboard", "DISPLAY"),
    ("xsel --clipboard --input", "DISPLAY"),
    ("clip.exe", "WSL_DISTRO_NAME"),
)


def file_lock(path: Path) -> "BaseFileLock":
    """A lock between processes. Its holder can take it again."""
    import filelock  # slow to import, and a search with nothing new takes no lock

    return filelock.FileLock(path)


def sync(paths: Iterable[str | Path]) -> None:
    """Flush these files and folders to the disk."""
    unique = set(paths)
    if len(unique) >= _BULK:
        os.sync()
        return
    for path in unique:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        except OSError as error:
            if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # some network file systems cannot sync a folder
                raise
        finally:
            os.close(descriptor)


def on_termination(handle: Callable[[int], object]) -> None:
    """Call `handle` with the fitting exit code when the process is told to end, or its terminal closes."""
    import signal

    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _frame: handle(128 + received))


def copy_with_command(configured: str, text: str) -> bool:
    """Whether a clipboard program took the text: the configured one, or else any that is installed."""
    import shlex
    import shutil
    import subprocess

    usable = (command for command, needs in _CLIPBOARDS if os.environ.get(needs) and shutil.which(command.split()[0]))
    for command in [configured] if configured else usable:
        with suppress(OSError, ValueError, IndexError, subprocess.SubprocessError):
            words, quiet = shlex.split(command), subprocess.DEVNULL
            # clip.exe reads anything but UTF-16 in the console's code page.
            encoding = "utf-16-le" if Path(words[0]).name.lower() == "clip.exe" else "utf-8"
            subprocess.run(words, input=text.encode(encoding), stdout=quiet, stderr=quiet, timeout=3, check=True)
            return True
    return False
