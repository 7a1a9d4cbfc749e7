"""How a client's config starts memtui."""

import os
import re
import shlex
import sys
import sysconfig
from pathlib import Path

from memtui.engine import ConfigError
from memtui.engine.base.paths import is_absolute, with_slashes
from memtui.engine.base.platform import HAS_POSIX_SHELL, find_program, short_path


def memtui_command() -> list[str]:
    """The bare name where that works, since the config is shared through git."""
    if find_program("memtui"):
        return ["memtui"]
    script = Path(sysconfig.get_path("scripts"), f"memtui{sysconfig.get_config_var('EXE')}")
    if script.is_file():
        return [script.as_posix()]
    return [with_slashes(sys.executable), "-m", "memtui"]


def hook_word(word: str) -> str:
    """One word of a hook's command, as every shell that a client may use here reads it."""
    if HAS_POSIX_SHELL:
        return shlex.quote(word)
    plain = short_path(word) if is_absolute(word) else word
    if re.fullmatch(r"[\w~+:./-]+", plain):
        return plain
    # All of them take an argument in double quotes, but PowerShell would not start a program in
    # them.
    if not is_absolute(word) and re.fullmatch(r"[\w~+:./ -]+", word):
        return f'"{word}"'
    raise ConfigError(
        f"A hook cannot hold {word!r}, which the shells of Windows would each read differently. "
        "Put memtui on PATH, and use a scope of letters and digits. Nothing was changed."
    )


def windows_command(command: str) -> str:
    """A bare command as both cmd.exe and PowerShell run it, with no error if memtui is missing."""
    if not re.fullmatch(r"[\w~+:./ -]+", command):  # the two nest quotes differently
        return command
    # Without the variable, cmd.exe would run a `memtui.bat` that came with the project.
    return f'cmd /c "set NoDefaultCurrentDirectoryInExePath=1&& {command} 2>nul || exit 0"'


def doubt_about(program: list[str]) -> str:
    """Why a client may not find it, if there is a reason. Its hooks would then fail in silence."""
    if program != ["memtui"]:
        return (
            "memtui is not on PATH, so the config names its full path, "
            "and will not work on another machine."
        )
    if sys.prefix != sys.base_prefix and Path(find_program("memtui") or "").is_relative_to(
        sys.prefix
    ):
        return (
            f"memtui is on PATH through {sys.prefix}. Start the agent with that active, "
            "or install it with pipx."
        )
    return ""


def starts_memtui_itself(words: list[str]) -> bool:
    """Whether a command line starts memtui as setup would, with no launcher such as `uvx`."""
    return _program_length(words) > 0


def with_program(words: list[str], program: list[str]) -> list[str]:
    """Replace a full path to memtui that is no longer needed, or no longer there.

    A launcher stays.
    """
    length = _program_length(words)
    if not length or not is_absolute(str(words[0])):
        return words
    if program == ["memtui"] or not os.path.exists(words[0]):
        return [*program, *words[length:]]
    return words


def _program_length(words: list[str]) -> int:
    if words[1:3] == ["-m", "memtui"]:
        return 3
    if words and os.path.basename(str(words[0])) in ("memtui", "memtui.exe"):
        return 1
    return 0


def with_flag(arguments: list[str], flag: str, value: str | None) -> list[str]:
    """The arguments with a flag set to a value.

    None leaves the flag as it is, and an empty value takes it out.
    """
    if value is None:
        return arguments
    arguments = [word for word in arguments if not str(word).startswith(flag + "=")]
    start = arguments.index(flag) if flag in arguments else len(arguments)
    return [*arguments[:start], *([flag, value] if value else []), *arguments[start + 2 :]]


def flag_value(arguments: list[str], flag: str) -> str:
    words = [part for word in arguments for part in str(word).split("=", 1)]
    return words[words.index(flag) + 1] if flag in words[:-1] else ""
