"""Open files by handle, and wait for another program to let go of one."""

import ctypes
import errno
import msvcrt
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from ctypes import wintypes
from typing import TYPE_CHECKING, TypeVar

assert sys.platform == "win32"  # mypy reads no further for other systems

if TYPE_CHECKING:
    from pathlib import Path

T = TypeVar("T")

# A virus scanner or a search indexer lets go of a file well within this time.
_PATIENCE_SECONDS = 2.0

# These have the values of their namesakes in Windows' headers.
WRITE_DATA = 0x2
APPEND_DATA = 0x4
READ_ATTRIBUTES = 0x80
WRITE_ATTRIBUTES = 0x100
DELETE = 0x10000
SYNCHRONIZE = 0x100000
GENERIC_WRITE = 0x40000000
GENERIC_READ = 0x80000000
_SHARE_ALL = 0x7
_OPEN_EXISTING = 3
OPEN_ALWAYS = 4
OPEN_REPARSE_POINT = 0x00200000
_BACKUP_SEMANTICS = 0x02000000
_ACCESS_DENIED = 5
SHARING_VIOLATION = 32
_LOCK_VIOLATION = 33

kernel = ctypes.WinDLL("kernel32", use_last_error=True)
kernel.CreateFileW.restype = wintypes.HANDLE


def handle_of(descriptor: int) -> wintypes.HANDLE:
    return wintypes.HANDLE(msvcrt.get_osfhandle(descriptor))


def open_handle(
    path: "str | Path", access: int, flags: int = 0, creation: int = _OPEN_EXISTING
) -> int:
    """A handle that keeps no other program from anything."""
    name = os.fspath(path)
    if "\0" in name:
        raise ValueError("embedded null character")
    flags |= _BACKUP_SEMANTICS  # without it, a folder cannot be opened
    rights = wintypes.DWORD(access)
    handle = kernel.CreateFileW(name, rights, _SHARE_ALL, None, creation, flags, None)
    if handle == wintypes.HANDLE(-1).value:
        code = ctypes.get_last_error()
        raise OSError(0, ctypes.FormatError(code).rstrip("."), name, code)
    return int(handle)


@contextmanager
def opened(path: "str | Path", access: int, flags: int = 0) -> Iterator[wintypes.HANDLE]:
    handle = wintypes.HANDLE(open_handle(path, access, flags))
    try:
        yield handle
    finally:
        kernel.CloseHandle(handle)


def retrying(
    attempt: Callable[[], T],
    path: "str | Path",
    codes: tuple[int, ...] = (_ACCESS_DENIED, SHARING_VIOLATION, _LOCK_VIOLATION),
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
