"""Windows. `posix.py` says what each name is for; the comments here say what differs."""

import ctypes
import errno
import msvcrt
import os
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from ctypes import wintypes
from functools import cache, partial
from io import TextIOWrapper
from stat import FILE_ATTRIBUTE_READONLY, FILE_ATTRIBUTE_REPARSE_POINT, S_IMODE, S_IROTH, S_IWRITE
from typing import TYPE_CHECKING, Any, Literal, TypeVar, cast

assert sys.platform == "win32"  # mypy reads no further for other systems

if TYPE_CHECKING:
    from pathlib import Path
    from subprocess import Popen

F = TypeVar("F", bound=Callable[..., str])
T = TypeVar("T")

# The C library knows no time before 1970 or after 3000, and Python probes a day to either side.
TIME_RANGE = (3 * 86_400, 32_000_000_000)
DEFAULT_EDITOR = "notepad"
HAS_POSIX_SHELL = False

# A virus scanner or a search indexer lets go of a file well within this time.
_PATIENCE_SECONDS = 2.0
# From 1601, when Windows' clock starts, to 1970, in its steps of 100 ns.
_TICKS_TO_EPOCH = 116_444_736_000_000_000

_DEVICE_NAME = r"(?i)(?:con|conin\$|conout\$|prn|aux|nul|com[\d¹²³]|lpt[\d¹²³]) *(?:\..*)?"
# In an access list as text: an inherited entry, or one for Everyone, Users or Authenticated Users.
_OPEN_ENTRY = r"ID\w*;|;(?:WD|BU|AU)\)"

# These have the values of their namesakes in Windows' headers.
_WRITE_DATA = 0x2
_APPEND_DATA = 0x4
_READ_ATTRIBUTES = 0x80
_WRITE_ATTRIBUTES = 0x100
_DELETE = 0x10000
_SYNCHRONIZE = 0x100000
_GENERIC_WRITE = 0x40000000
_GENERIC_READ = 0x80000000
_SHARE_ALL = 0x7
_OPEN_EXISTING = 3
_OPEN_ALWAYS = 4
_OPEN_REPARSE_POINT = 0x00200000
_BACKUP_SEMANTICS = 0x02000000
_ACCESS_DENIED = 5
_SHARING_VIOLATION = 32
_LOCK_VIOLATION = 33
_VIRTUAL_TERMINAL_PROCESSING = 0x4
_CP_UTF8 = 65001

_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_kernel.CreateFileW.restype = wintypes.HANDLE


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
    _kernel.GetShortPathNameW(folder, short, len(short))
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
    return _with_change_time(os.lstat(path), path, _OPEN_REPARSE_POINT)


def _with_change_time(status: os.stat_result, path: "str | Path", flags: int) -> os.stat_result:
    """Python gives the time of creation as `st_ctime`, which would hide an edit."""
    info = _BasicInfo()
    with suppress(OSError), _opened(path, _READ_ATTRIBUTES, flags) as handle:
        _kernel.GetFileInformationByHandleEx(handle, 0, ctypes.byref(info), ctypes.sizeof(info))
    changed = (info.changed - _TICKS_TO_EPOCH) * 100
    if not info.changed:  # FAT keeps no such time
        changed = max(status.st_ctime_ns, status.st_mtime_ns)
    fields = {name: getattr(status, name) for name in ("st_atime", "st_mtime", "st_mtime_ns")}
    fields |= {"st_ctime": changed / 1e9, "st_ctime_ns": changed}
    return cast(os.stat_result, cast(Any, os.stat_result)(status, fields))


def open_to_read(path: "Path") -> int:
    # Unlike `os.open`, this lets others rename or remove the file meanwhile. No open ever waits.
    handle = _retrying(lambda: _open(path, _GENERIC_READ), path, (_SHARING_VIOLATION,))
    return msvcrt.open_osfhandle(handle, os.O_RDONLY | os.O_NOINHERIT)


def open_to_append(path: "Path") -> int:
    access = _APPEND_DATA | _READ_ATTRIBUTES | _WRITE_ATTRIBUTES | _SYNCHRONIZE
    # This opens a link itself, so what is checked is what would be written to.
    handle = _open(path, access, _OPEN_REPARSE_POINT, _OPEN_ALWAYS)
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
        _kernel.SetFileTime(_handle_of(file.fileno()), None, None, ctypes.byref(now))


def when_free(call: Callable[..., object], *paths: "str | Path") -> None:
    # Replacing an open file fails as "access denied".
    _retrying(lambda: call(*paths), paths[0] if call is os.rename else paths[-1])


def wait_until_free(path: "Path") -> None:
    def try_opening() -> None:
        with _opened(path, _DELETE, _OPEN_REPARSE_POINT):
            pass

    _retrying(try_opening, path, (_SHARING_VIOLATION,))


def _retrying(
    attempt: Callable[[], T],
    path: "str | Path",
    codes: tuple[int, ...] = (_ACCESS_DENIED, _SHARING_VIOLATION, _LOCK_VIOLATION),
) -> T:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while True:
        try:
            return attempt()
        except PermissionError as error:
            if error.winerror not in codes:
                raise
            if time.monotonic() > deadline:
                cause = "is open in another program"
                if error.winerror == _ACCESS_DENIED:
                    cause = "is read-only, or open in another program"
                raise PermissionError(errno.EACCES, f"The file {cause}", str(path)) from error
        time.sleep(0.05)


def remove_file(path: "Path") -> None:
    if os.lstat(path).st_file_attributes & FILE_ATTRIBUTE_READONLY:
        os.chmod(path, S_IWRITE)
    when_free(os.unlink, path)


def mode_of(path: "str | Path", status: os.stat_result) -> int:
    # A file that takes no rights from its folder, and is not open to all, counts as private.
    import win32security as security

    wanted, rights = security.DACL_SECURITY_INFORMATION, ""
    with suppress(security.error):  # FAT keeps none
        rights = security.ConvertSecurityDescriptorToStringSecurityDescriptor(
            security.GetFileSecurity(os.fspath(path), wanted), security.SDDL_REVISION_1, wanted
        )
    is_private = "(A;" in rights and not re.search(_OPEN_ENTRY, rights)
    return S_IMODE(status.st_mode) & (0o700 if is_private else 0o755)


def set_mode(path: "Path", mode: int) -> None:
    if not mode & S_IROTH and path.is_dir():
        import win32security as security

        # A closed folder does not close its files here. Only this call passes rights down to them.
        what = security.DACL_SECURITY_INFORMATION | security.PROTECTED_DACL_SECURITY_INFORMATION
        rights = _private_rights().GetSecurityDescriptorDacl()
        with suppress(security.error):
            security.SetNamedSecurityInfo(
                str(path), security.SE_FILE_OBJECT, what, None, None, rights, None
            )
    restrict_new(path, mode)
    os.chmod(path, mode)  # which only sets whether it is read-only


def restrict_new(path: "str | Path", mode: int) -> None:
    if mode & S_IROTH:
        return
    import win32security as security

    with suppress(security.error):  # FAT keeps none, and a file server may not let us set them
        security.SetFileSecurity(str(path), security.DACL_SECURITY_INFORMATION, _private_rights())


@cache
def _private_rights() -> Any:
    """Full rights for this user, the system and its administrators, as a profile has."""
    import win32security as security

    this_process = -1
    token = security.OpenProcessToken(this_process, security.TOKEN_QUERY)
    user = security.ConvertSidToStringSid(
        security.GetTokenInformation(token, security.TokenUser)[0]
    )
    entries = "".join(f"(A;OICI;FA;;;{account})" for account in (user, "SY", "BA"))
    return security.ConvertStringSecurityDescriptorToSecurityDescriptor(
        f"D:P{entries}", security.SDDL_REVISION_1
    )


def is_writable(path: "Path") -> bool:
    # `os.access` knows nothing of access lists or read-only drives.
    try:
        with _opened(path, _WRITE_DATA):  # of a folder, the right to add a file
            return True
    except OSError as error:
        return error.winerror == _SHARING_VIOLATION


def copy_owner(old: "Path", new: "Path") -> None:
    """Do nothing. Access here does not go by who owns a file."""


def sync(paths: Iterable["str | Path"]) -> None:
    for path in set(paths):
        if os.path.isdir(path):
            with suppress(OSError):  # not every file system flushes a folder
                _flush(path)
        elif os.access(path, os.W_OK):  # a read-only file cannot be opened for this
            _retrying(partial(_flush, path), path)


def _flush(path: "str | Path") -> None:
    with _opened(path, _GENERIC_WRITE) as handle:
        if not _kernel.FlushFileBuffers(handle):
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
            _kernel.SetConsoleMode(_handle_of(stream.fileno()), mode | _VIRTUAL_TERMINAL_PROCESSING)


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
    _kernel.SetConsoleOutputCP(_CP_UTF8)  # the stream was a pipe, and goes on writing UTF-8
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
    is_console = _kernel.GetConsoleMode(_handle_of(descriptor), ctypes.byref(mode))
    return mode.value if is_console else None


def _handle_of(descriptor: int) -> wintypes.HANDLE:
    return wintypes.HANDLE(msvcrt.get_osfhandle(descriptor))


def _open(path: "str | Path", access: int, flags: int = 0, creation: int = _OPEN_EXISTING) -> int:
    """A handle that keeps no other program from anything."""
    name = os.fspath(path)
    if "\0" in name:
        raise ValueError("embedded null character")
    flags |= _BACKUP_SEMANTICS  # without it, a folder cannot be opened
    rights = wintypes.DWORD(access)
    handle = _kernel.CreateFileW(name, rights, _SHARE_ALL, None, creation, flags, None)
    if handle == wintypes.HANDLE(-1).value:
        code = ctypes.get_last_error()
        raise OSError(0, ctypes.FormatError(code).rstrip("."), name, code)
    return int(handle)


@contextmanager
def _opened(path: "str | Path", access: int, flags: int = 0) -> Iterator[wintypes.HANDLE]:
    handle = wintypes.HANDLE(_open(path, access, flags))
    try:
        yield handle
    finally:
        _kernel.CloseHandle(handle)
