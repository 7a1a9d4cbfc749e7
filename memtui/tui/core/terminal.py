"""The world outside the app: the tty, the editor and the clipboard."""

import os
import shlex
import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from memtui.engine import InvalidInput

_GRACE_SECONDS = 3
# Each command, and the variable that must be set for it to have anywhere to copy to.
_CLIPBOARDS = (
    ("pbcopy", "PATH"),
    ("wl-copy", "WAYLAND_DISPLAY"),
    ("xclip -selection clipboard", "DISPLAY"),
    ("xsel --clipboard --input", "DISPLAY"),
    ("clip.exe", "WSL_DISTRO_NAME"),
)


@contextmanager
def on_the_terminal() -> Iterator[None]:
    """Point the standard streams at the terminal for a while, so that pipes and `$(...)` get none of the UI."""
    redirected = [descriptor for descriptor in (0, 1, 2) if not os.isatty(descriptor)]
    saved = {}
    if redirected:
        try:
            terminal = os.open("/dev/tty", os.O_RDWR)
        except OSError:
            raise InvalidInput("The app needs a terminal. In a script, use `memtui search QUERY`.") from None
        for descriptor in redirected:
            saved[descriptor] = os.dup(descriptor)
            os.dup2(terminal, descriptor)
        os.close(terminal)
    try:
        yield
    finally:
        with suppress(OSError):
            sys.stdout.flush()
        for descriptor, original in saved.items():
            os.dup2(original, descriptor)
            os.close(original)


def end_on_signals(finish: Callable[[int], object]) -> None:
    """Ask the app to end, then insist: once its terminal is gone, Textual can wait for ever to write to it."""

    def handle(number: int, _frame: object) -> None:
        last_resort = threading.Timer(_GRACE_SECONDS, os._exit, [128 + number])
        last_resort.daemon = True
        last_resort.start()
        with suppress(RuntimeError):  # the app has ended already
            finish(128 + number)

    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, handle)


def run_editor(configured: str, path: Path) -> str:
    """Returns what went wrong, if anything. It never raises: that would strand a suspended terminal."""
    editor = configured or os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    try:
        code = subprocess.run([*shlex.split(editor), str(path)], check=False).returncode
    except (OSError, ValueError) as error:
        return f"The editor {editor!r} could not be started ({getattr(error, 'strerror', error)}). Set $EDITOR."
    except KeyboardInterrupt:
        return "The editor was interrupted."
    return f"The editor {editor!r} ended with code {code}." if code else ""


def copy_with_command(configured: str, text: str) -> bool:
    """Whether a clipboard program took the text."""
    usable = (command for command, needs in _CLIPBOARDS if os.environ.get(needs) and shutil.which(command.split()[0]))
    for command in [configured] if configured else usable:
        with suppress(OSError, ValueError, subprocess.SubprocessError):
            quiet = subprocess.DEVNULL
            subprocess.run(shlex.split(command), input=text.encode(), stdout=quiet, stderr=quiet, timeout=3, check=True)
            return True
    return False
