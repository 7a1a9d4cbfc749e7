"""Linux and macOS."""

import errno
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from stat import S_IMODE
from typing import TYPE_CHECKING, Literal, TypeVar, cast

assert sys.platform != "win32"  # mypy reads no further for Windows

if TYPE_CHECKING:
    from pathlib import Path
    from subprocess import Popen

F = TypeVar("F", bound=Callable[..., str])

#: The seconds since 1970 that can be turned into a local time, and back again.
TIME_RANGE = (0, 2**35)
DEFAULT_EDITOR = "vi"
#: Whether every program that runs a command line gives it to `sh`, or one like it.
HAS_POSIX_SHELL = True

# From this many files on, one sync of the whole system is quicker than one for each.
_BULK = 200
# Linux's FS_IOC_GETVERSION, on 64-bit systems.
_GET_GENERATION = 0x80087601
# Each command, and the variable that must be set for it to have anywhere to copy to.
_CLIPBOARDS = (
    ("pbcopy", "PATH"),
    ("wl-copy", "WAYLAND_DISPLAY"),
    ("xclip -selection clipboard", "DISPLAY"),
    ("xsel --clipboard --input", "DISPLAY"),
    ("clip.exe", "WSL_DISTRO_NAME"),
)

#: Their `st_ctime` is the time of the last change of any kind, on every system.
stat = os.stat
lstat = os.lstat


def is_absolute(path: str) -> bool:
    """Whether a path, joined to a folder, would take that folder's place."""
    return path.startswith("/")


def with_slashes(path: str) -> str:
    """A path as this system writes it, with `/` between its names."""
    return path


def giving_slashes(function: F) -> F:
    """A function of `os.path`, with its result passed through `with_slashes`."""
    return function


def short_path(path: str) -> str:
    """Another spelling of a path that has no spaces, if the system keeps one."""
    return path


def name_problem(name: str) -> str:
    """Why no file or folder can have this name here, if there is a reason."""
    return ""


def own_folder(kind: Literal["config", "data", "cache"]) -> "Path":
    """Where memtui keeps a user's files of this kind."""
    import platformdirs

    folders = platformdirs.PlatformDirs("memtui")
    return cast("Path", getattr(folders, f"user_{kind}_path"))


def application_folders() -> tuple[str, ...]:
    """Where desktop programs, such as VS Code, keep a user's settings."""
    return os.environ.get("XDG_CONFIG_HOME") or "~/.config", "~/Library/Application Support"


def open_to_read(path: "Path") -> int:
    """A descriptor for whatever is there. It never waits, as opening a FIFO otherwise would."""
    return os.open(path, os.O_RDONLY | os.O_NONBLOCK)


def open_to_append(path: "Path") -> int:
    """A descriptor for a private file, which is made if need be. A link or a FIFO is refused."""
    flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND | os.O_NOFOLLOW | os.O_NONBLOCK
    return os.open(path, flags, 0o600)


def touch(path: "Path") -> None:
    """Set a file's time to now. It is opened as by `open_to_append`."""
    with open(open_to_append(path), "ab") as file:
        os.utime(file.fileno())


def when_free(call: Callable[..., object], *paths: "str | Path") -> None:
    """Rename, replace or remove a file. On Windows that fails while another program has it open."""
    call(*paths)


def wait_until_free(path: "Path") -> None:
    """Return once `when_free` could replace this file, or raise what that would."""


def remove_file(path: "Path") -> None:
    """Remove a file or a link, even a read-only one."""
    os.unlink(path)


def mode_of(path: "str | Path", status: os.stat_result) -> int:
    """The permission bits of a file that has this status."""
    return S_IMODE(status.st_mode)


def set_mode(path: "Path", mode: int) -> None:
    """Set the permission bits. On Windows this cannot give others a right that they lack."""
    os.chmod(path, mode)


def restrict_new(path: "str | Path", mode: int) -> None:
    """Enforce the mode that a file or folder was just made with. Windows ignores it at first."""


def is_writable(path: "Path") -> bool:
    return os.access(path, os.W_OK)


def copy_owner(old: "Path", new: "Path") -> None:
    status = os.stat(old)
    os.chown(new, status.st_uid, status.st_gid)


def sync(paths: Iterable["str | Path"]) -> None:
    """Flush these files and folders to the disk."""
    import fcntl

    full_sync = getattr(fcntl, "F_FULLFSYNC", 0)
    unique = set(paths)
    if len(unique) >= _BULK and not full_sync:  # only Linux waits for the disk in this call
        os.sync()
        return
    last_on_disk: dict[int, str | Path] = {}
    for path in unique:
        with _opened(path) as descriptor:
            last_on_disk[os.fstat(descriptor).st_dev] = path
            _unless_unsupported(os.fsync, descriptor)
    # On macOS, fsync stops at the drive's cache. One full sync empties that for all files.
    if full_sync:
        for path in last_on_disk.values():
            with _opened(path) as descriptor:
                _unless_unsupported(fcntl.fcntl, descriptor, full_sync)


def folder_id(path: "Path") -> tuple[int, int, int]:
    """A folder's device, inode and generation, which a rename keeps.

    The generation tells it from an earlier folder with that inode. It is 0 where the file system
    has none.
    """
    status = os.stat(path)
    generation = int(getattr(status, "st_birthtime", 0) * 1e6)
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError), _opened(path) as descriptor:
            answer = fcntl.ioctl(descriptor, _GET_GENERATION, bytes(8))
            generation = int.from_bytes(answer, sys.byteorder)
    return status.st_dev, status.st_ino, generation


def free_bytes(path: "Path") -> int:
    disk = os.statvfs(path)
    return disk.f_bavail * disk.f_frsize


def user_id() -> int:
    """The `st_uid` of this user's files."""
    return os.getuid()


def allow_more_open_files(wanted: int = 8192) -> None:
    """macOS starts a process with room for 256, and each open project takes up to six."""
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < wanted:
        allowed = wanted if hard < 0 else min(wanted, hard)
        with suppress(OSError, ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, hard))


def use_one_heap() -> None:
    """Have the threads that start later reuse each other's freed memory. glibc keeps it apart."""
    import ctypes

    m_arena_max = -8
    with suppress(AttributeError):  # only glibc has the setting
        ctypes.CDLL(None).mallopt(m_arena_max, 1)


def find_program(name: str, folders: Iterable[str] | None = None) -> str | None:
    """The program of this name on the PATH, or in these folders."""
    folders = os.get_exec_path() if folders is None else folders
    files = (os.path.join(folder, name) for folder in folders)
    return next((file for file in files if os.access(file, os.X_OK) and os.path.isfile(file)), None)


def runnable(words: list[str]) -> list[str]:
    """A command as `subprocess` must be given it. It may raise what starting it would."""
    return words


def split_command(line: str) -> list[str]:
    """The words of a command that the user has set, such as the editor."""
    import shlex

    return shlex.split(line)


def with_shell_paths(line: str) -> str:
    """An agent's shell line, with each path written so that both `sh` and Python would read it."""
    return line


def quote_word(word: str) -> str:
    """One word of a command that the user is told to type."""
    import shlex

    return shlex.quote(word)


def clipboard_commands() -> Iterator[str]:
    for command, variable in _CLIPBOARDS:
        if os.environ.get(variable) and find_program(command.split()[0]):
            yield command


def prepare_streams() -> None:
    """Make the standard streams carry any text, and colours. Here they follow the locale."""


def widen_pipe(descriptor: int, size: int) -> None:
    """Let a pipe hold this many bytes, where the system allows it."""
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_SETPIPE_SZ, size)


def is_broken_pipe(error: BaseException) -> bool:
    return isinstance(error, BrokenPipeError)


def is_terminal(descriptor: int) -> bool:
    return os.isatty(descriptor)


def open_terminal(stream: int) -> int:
    """A descriptor for the user's terminal that can stand in for this standard stream."""
    return os.open("/dev/tty", os.O_RDWR)


def end_program(child: "Popen[bytes]") -> None:
    """Kill a child. On Windows it is often only a launcher, so what it has started goes too."""
    child.kill()


def end_process_group(leader: int) -> None:
    """End a child that was started in a session of its own, and all that it has started."""
    import signal

    with suppress(ProcessLookupError, PermissionError):  # macOS refuses for one that has ended
        os.killpg(leader, signal.SIGKILL)


def on_termination(handle: Callable[[int], object]) -> None:
    """Call `handle` with an exit code when the process is told to end, or its terminal closes."""
    import signal

    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _frame: handle(128 + received))


def _unless_unsupported(call: Callable[..., object], *arguments: int) -> None:
    try:
        call(*arguments)
    except OSError as error:
        # As on some network file systems.
        if error.errno not in (errno.EINVAL, errno.ENOTSUP, errno.ENOTTY):
            raise


@contextmanager
def _opened(path: "str | Path") -> Iterator[int]:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
