"""What the tests must know about the system that they run on."""

import os
import shutil
import sys
import tempfile
from functools import cache
from pathlib import Path

import pytest

from memtui.engine.base import platform

IS_WINDOWS = sys.platform == "win32"
#: Around a word with spaces, in a command that the user is told to type.
QUOTE = '"' if IS_WINDOWS else "'"


def require_git():
    if not _has_git():
        pytest.skip("needs git")


def require_pty():
    if not hasattr(os, "openpty"):
        pytest.skip("needs a pty")


def skip_for_symlink(_target, link, *_arguments, **_options):
    """Stands in for `os.symlink` where that makes no link."""
    if str(link).endswith("current"):  # pytest's own, to its latest folder
        return
    require_symlinks()


def require_symlinks():
    if not has_symlinks():
        pytest.skip("needs symbolic links")


@cache
def has_symlinks():
    """Windows makes them only in developer mode, and Wine only says that it has."""
    with tempfile.TemporaryDirectory() as folder:
        try:
            os.symlink("target", Path(folder, "link"))
        except OSError:
            return False
        return Path(folder, "link").is_symlink()


def mode_of(path):
    return platform.mode_of(path, os.stat(path))


def as_kept(mode):
    """What `mode_of` gives for a file with this mode.

    Windows keeps only whether it is read-only, and whether others may read it.
    """
    if not IS_WINDOWS:
        return mode
    kept = 0o644 if mode & 0o200 else 0o444
    return kept if mode & 0o004 else kept & 0o700


@cache
def _has_git():
    return shutil.which("git") is not None
