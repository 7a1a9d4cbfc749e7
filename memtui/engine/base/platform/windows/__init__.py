"""Windows. `posix.py` says what each name is for; the comments here say what differs."""

import ctypes
import errno
import msvcrt
import os
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from ctypes import wintypes
from functools import partial
from io import TextIOWrapper
from stat import FILE_ATTRIBUTE_READONLY, FILE_ATTRIBUTE_REPARSE_POINT, S_IWRITE
from typing import TYPE_CHECKING, Any, Literal, TypeVar, cast

from memtui.engine.base.platform.windows import handles, rights

assert sys.platform == "win32"  # mypy reads no further for other systems

if TYPE_CHECKING:
    from pathlib import Path
    from subprocess import Popen

F = TypeVar("F", bound=Callable[..., str])

# The C library knows no time before 1970 or after 3000, and Python probes a day to either side.
TIME_RANGE = (3 * 86_400, 32_000_000_000)
DEFAULT_EDITOR = "notepad"
HAS_POSIX_SHELL = False

# From 1601, when Windows' clock starts, to 1970, in its steps of 100 ns.
_TICKS_TO_EPOCH = 116_444_736_000_000_000

_DEVICE_NAME = r"(?i)(?:con|conin\$|conout\$|prn|aux|nul|com[\d¹²³]|lpt[\d¹²³]) *(?:\..*)?"


# These have the values of their namesakes in Windows' headers.
_VIRTUAL_TERMINAL_PROCESSING = 0x4
_CP_UTF8 = 65001


class _BasicInfo(ctypes.Structure):
    """FILE_BASIC_INFO."""

    _fields_ = (
        ("created", ctypes.c_int64),
        ("accessed", ctypes.c_int64),
        ("written", ctypes.c_int64),
        ("changed", ctypes.c_int64),
        ("attributes", wintypes.DWORD),
    )


def is_absolute(path: str) -> bool:
    # `/notes` and `C:notes` are not whole, but neither stays in a folder that it is joined to.
    return path.startswith(("/", "\\")) or path[1:2] == ":"


def with_slashes(path: str) -> str:
    return path.replace("\\", "/")


def giving_slashes(function: F) -> F:
    return cast(F, lambda *arguments: with_slashes(function(*arguments)))


def short_path(path: str) -> str:
    if " " not in path:
        return path
    folder, name = os.path.split(path)  # the program's own name stays, since it is known by that
    short = ctypes.create_unicode_buffer(wintypes.MAX_PATH)
    handles.kernel.GetShortPathNameW(folder, short, len(short))
    return with_slashes(os.path.join(short.value or folder, name))


def name_problem(name: str) -> str:
    if sign := re.search(r'[<>:"\\|?*\0-\x1f]', name):
        return f"Windows allows no {sign[0]!r} in a name"
    if name.endswith((".", " ")) and name not in (".", ".."):
        return "Windows drops a dot or a space at the end of a name"
    if re.fullmatch(_DEVICE_NAME, name):
        return f"Windows keeps the name {name} for a device"
    return ""


def own_folder(kind: Literal["config", "data", "cache"]) -> "Path":
    from pathlib import Path

    import platformdirs

    if moved := os.environ.get(f"XDG_{kind.upper()}_HOME"):  # git follows these here too
        return Path(moved, "memtui")
    folders = platformdirs.PlatformDirs("memtui", appauthor=False, roaming=kind == "config")
    return cast(Path, getattr(folders, f"user_{kind}_path"))


def application_folders() -> tuple[str, ...]:
    return (os.environ.get("APPDATA") or "~/AppData/Roaming",)


def stat(path: "str | Path") -> os.stat_result:
    return _with_change_time(os.stat(path), path, 0)


def lstat(path: "str | Path") -> os.stat_result:
    return _with_change_time(os.lstat(path), path, handles.OPEN_REPARSE_POINT)


def _with_change_time(status: os.stat_result, path: "str | Path", flags: int) -> os.stat_result:
    """Python gives the time of creation as `st_ctime`, which would hide an edit."""
    info = _BasicInfo()
    with suppress(OSError), handles.opened(path, handles.READ_ATTRIBUTES, flags) as handle:
        handles.kernel.GetFileInformationByHandleEx(
            handle, 0, ctypes.byref(info), ctypes.sizeof(info)
        )
    changed = (info.changed - _TICKS_TO_EPOCH) * 100
    if not info.changed:  # FAT keeps no such time
        changed = max(status.st_ctime_ns, status.st_mtime_ns)
    fields = {name: getattr(status, name) for name in ("st_atime", "st_mtime", "st_mtime_ns")}
    fields |= {"st_ctime": changed / 1e9, "st_ctime_ns": changed}
    return cast(os.stat_result, cast(Any, os.stat_result)(status, fields))


def open_to_read(path: "Path") -> int:
    # Unlike `os.open`, this lets others rename or remove the file meanwhile. No open ever waits.
    handle = handles.retrying(
        lambda: handles.open_handle(path, handles.GENERIC_READ), path, (handles.SHARING_VIOLATION,)
    )
    return msvcrt.open_osfhandle(handle, os.O_RDONLY | os.O_NOINHERIT)


def open_to_append(path: "Path") -> int:
    access = (
        handles.APPEND_DATA
        | handles.READ_ATTRIBUTES
        | handles.WRITE_ATTRIBUTES
        | handles.SYNCHRONIZE
    )
    # This opens a link itself, so what is checked is what would be written to.
    handle = handles.open_handle(path, access, handles.OPEN_REPARSE_POINT, handles.OPEN_ALWAYS)
    descriptor = msvcrt.open_osfhandle(handle, os.O_WRONLY | os.O_APPEND | os.O_NOINHERIT)
    # Not every reparse point is a link: OneDrive makes one of each file.
    attributes = os.fstat(descriptor).st_file_attributes
    if attributes & FILE_ATTRIBUTE_REPARSE_POINT and os.path.islink(path):
        os.close(descriptor)
        raise OSError(errno.ELOOP, "A link is not followed", str(path))
    return descriptor


def touch(path: "Path") -> None:
    with open(open_to_append(path), "ab") as file:
        now = ctypes.c_int64(time.time_ns() // 100 + _TICKS_TO_EPOCH)
        handles.kernel.SetFileTime(handles.handle_of(file.fileno()), None, None, ctypes.byref(now))


def when_free(call: Callable[..., object], *paths: "str | Path") -> None:
    # Replacing an open file fails as "access denied".
    handles.retrying(lambda: call(*paths), paths[0] if call is os.rename else paths[-1])


def wait_until_free(path: "Path") -> None:
    def try_opening() -> None:
        with handles.opened(path, handles.DELETE, handles.OPEN_REPARSE_POINT):
            pass

    handles.retrying(try_opening, path, (handles.SHARING_VIOLATION,))


def remove_file(path: "Path") -> None:
    if os.lstat(path).st_file_attributes & FILE_ATTRIBUTE_READONLY:
        os.chmod(path, S_IWRITE)
    when_free(os.unlink, path)


mode_of = rights.mode_of
set_mode = rights.set_mode
restrict_new = rights.restrict_new


def is_writable(path: "Path") -> bool:
    # `os.access` knows nothing of access lists or read-only drives.
    try:
        with handles.opened(path, handles.WRITE_DATA):  # of a folder, the right to add a file
            return True
    except OSError as error:
        return error.winerror == handles.SHARING_VIOLATION


def copy_owner(old: "Path", new: "Path") -> None:
    """Do nothing. Access here does not go by who owns a file."""


def sync(paths: Iterable["str | Path"]) -> None:
    for path in set(paths):
        if os.path.isdir(path):
            with suppress(OSError):  # not every file system flushes a folder
                _flush(path)
        elif os.access(path, os.W_OK):  # a read-only file cannot be opened for this
            handles.retrying(partial(_flush, path), path)


def _flush(path: "str | Path") -> None:
    with handles.opened(path, handles.GENERIC_WRITE) as handle:
        if not handles.kernel.FlushFileBuffers(handle):
            raise ctypes.WinError(ctypes.get_last_error())


def folder_id(path: "Path") -> tuple[int, int, int]:
    # NTFS counts the generation within the inode, but FAT does not, so it is not relied on.
    status = os.stat(path)
    return status.st_dev, status.st_ino, 0


def free_bytes(path: "Path") -> int:
    import shutil

    return shutil.disk_usage(path).free


def user_id() -> int:
    # Python gives every file this owner. Nobody else can plant a folder where it is asked, since
    # the cache and the temporary files are both in the user's profile.
    return 0


def allow_more_open_files(wanted: int = 8192) -> None:
    """SQLite opens its files as handles, of which there are millions."""


def use_one_heap() -> None:
    """All threads do so already."""


def find_program(name: str, folders: Iterable[str] | None = None) -> str | None:
    # Windows and `shutil.which` try the current folder first, where a clone could put a git.exe.
    endings = os.environ.get("PATHEXT", ".COM;.EXE;.BAT;.CMD").lower().split(";")
    names = [name] if os.path.splitext(name)[1].lower() in endings else [name + e for e in endings]
    folders = filter(is_absolute, os.get_exec_path() if folders is None else folders)
    if os.path.dirname(name):
        folders = [""]
    files = (os.path.join(folder, candidate) for folder in folders for candidate in names)
    return next(filter(os.path.isfile, files), None)


def runnable(words: list[str]) -> list[str]:
    program = find_program(words[0])
    if program is None:
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), words[0])
    # cmd.exe reads the arguments of a batch file, such as `code.cmd`, as more commands.
    is_batch = program.lower().endswith((".bat", ".cmd"))
    if is_batch and re.search(r"[&|<>^%\r\n]", "".join(words[1:])):
        raise OSError(errno.EINVAL, "a batch file cannot safely be given any of & | < > ^ %")
    return [program, *words[1:]]


def split_command(line: str) -> list[str]:
    import shlex

    if os.path.isfile(line) and is_absolute(line):  # a path with spaces, and no quotes
        return [line]
    words = shlex.shlex(line, posix=True)
    words.whitespace_split = True
    words.commenters = ""
    words.escape = ""  # a backslash separates folders
    return list(words)


def with_shell_paths(line: str) -> str:
    line = re.sub(r"\\(?=[\w.*])", "/", line)  # PowerShell's
    return re.sub(r"""(?<![^\s'"=])/([A-Za-z])/""", r"\1:/", line)  # Git Bash's


def quote_word(word: str) -> str:
    # Double quotes are the only kind that cmd.exe, PowerShell and Git Bash all know.
    return word if re.fullmatch(r"[\w+=:./-]+", word) else f'"{word}"'


def clipboard_commands() -> Iterator[str]:
    yield "clip.exe"


def prepare_streams() -> None:
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if not isinstance(stream, TextIOWrapper):
            continue
        mode = _console_mode(stream.fileno())
        if mode is None:  # a pipe or a file would get the ANSI code page, and a CR before each LF
            stream.reconfigure(encoding="utf-8", errors=stream.errors, newline="\n")
        elif stream is not sys.stdin:
            handles.kernel.SetConsoleMode(
                handles.handle_of(stream.fileno()), mode | _VIRTUAL_TERMINAL_PROCESSING
            )


def widen_pipe(descriptor: int, size: int) -> None:
    """Do nothing. A pipe keeps the size that it was made with."""


def is_broken_pipe(error: BaseException) -> bool:
    # The C library has no code of its own for a pipe that is being closed.
    if isinstance(error, OSError) and error.errno == errno.EINVAL:
        return not error.filename and not error.winerror
    return isinstance(error, BrokenPipeError)


def is_terminal(descriptor: int) -> bool:
    return _console_mode(descriptor) is not None  # `isatty` is true of NUL as well


def open_terminal(stream: int) -> int:
    descriptor = os.open("CONOUT$" if stream else "CONIN$", os.O_RDWR | os.O_BINARY)
    handles.kernel.SetConsoleOutputCP(_CP_UTF8)  # the stream was a pipe, and goes on writing UTF-8
    return descriptor


def end_program(child: "Popen[bytes]") -> None:
    with suppress(OSError):
        end_process_group(child.pid)
    child.kill()


def end_process_group(leader: int) -> None:
    import subprocess

    # There are no sessions here, so taskkill follows the children of each process.
    command = runnable(["taskkill", "/F", "/T", "/PID", str(leader)])
    subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)


def on_termination(handle: Callable[[int], object]) -> None:
    import signal

    for number in (signal.SIGTERM, signal.SIGBREAK):
        signal.signal(number, lambda received, _frame: handle(128 + received))


def _console_mode(descriptor: int) -> int | None:
    mode = wintypes.DWORD()
    is_console = handles.kernel.GetConsoleMode(handles.handle_of(descriptor), ctypes.byref(mode))
    return mode.value if is_console else None
