"""All that differs between operating systems.

`posix.py` is for Linux and macOS, and says what each name is for. `windows/` has the same names.
Every hook imports this, so whatever is slow to import is imported late.
"""

import sys
from contextlib import suppress
from typing import TYPE_CHECKING

if sys.platform == "win32":
    from memtui.engine.base.platform import windows as _system
else:
    from memtui.engine.base.platform import posix as _system

if TYPE_CHECKING:
    from pathlib import Path

    from filelock import BaseFileLock

# Paths. `base/paths.py` builds on these.
is_absolute = _system.is_absolute
with_slashes = _system.with_slashes
giving_slashes = _system.giving_slashes
short_path = _system.short_path
name_problem = _system.name_problem
own_folder = _system.own_folder
application_folders = _system.application_folders

# Files.
TIME_RANGE = _system.TIME_RANGE
stat = _system.stat
lstat = _system.lstat
open_to_read = _system.open_to_read
open_to_append = _system.open_to_append
touch = _system.touch
when_free = _system.when_free
wait_until_free = _system.wait_until_free
remove_file = _system.remove_file
mode_of = _system.mode_of
set_mode = _system.set_mode
restrict_new = _system.restrict_new
is_writable = _system.is_writable
copy_owner = _system.copy_owner
sync = _system.sync
folder_id = _system.folder_id
free_bytes = _system.free_bytes
user_id = _system.user_id
allow_more_open_files = _system.allow_more_open_files

# Programs and the terminal.
DEFAULT_EDITOR = _system.DEFAULT_EDITOR
HAS_POSIX_SHELL = _system.HAS_POSIX_SHELL
find_program = _system.find_program
runnable = _system.runnable
split_command = _system.split_command
with_shell_paths = _system.with_shell_paths
quote_word = _system.quote_word
prepare_streams = _system.prepare_streams
widen_pipe = _system.widen_pipe
is_broken_pipe = _system.is_broken_pipe
is_terminal = _system.is_terminal
open_terminal = _system.open_terminal
end_program = _system.end_program
end_process_group = _system.end_process_group
on_termination = _system.on_termination
use_one_heap = _system.use_one_heap


def file_lock(path: "Path") -> "BaseFileLock":
    """A lock between processes. Its holder can take it again."""
    import filelock  # slow to import, and a search with nothing new takes no lock

    return filelock.FileLock(path)


def copy_with_command(configured: str, text: str) -> bool:
    """Whether a clipboard program took the text: the configured one, or else any other."""
    import os
    import subprocess

    commands = [configured] if configured else _system.clipboard_commands()
    for command in commands:
        with suppress(OSError, ValueError, IndexError, subprocess.SubprocessError):
            words = runnable(split_command(command))
            # clip.exe reads anything but UTF-16 in the console's code page.
            is_clip = os.path.basename(words[0]).lower() == "clip.exe"
            data = text.encode("utf-16-le" if is_clip else "utf-8")
            quiet = subprocess.DEVNULL
            subprocess.run(words, input=data, stdout=quiet, stderr=quiet, timeout=3, check=True)
            return True
    return False
