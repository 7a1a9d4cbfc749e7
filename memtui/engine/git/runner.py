"""Run git with limits on time and output, and so that no repository can make it start a program."""

import os
import re
import subprocess
import sys
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from io import BytesIO
from typing import Literal

from memtui.engine.base.errors import MemtuiError
from memtui.engine.base.formatting import short_size
from memtui.engine.base.paths import decoded_names, real_path
from memtui.engine.base.platform import end_program, quote_word, runnable, widen_pipe
from memtui.engine.git.repository import Repository

TIME_LIMIT = 30.0
#: Git is stopped once it has written more than this.
MAX_OUTPUT_BYTES = 500_000_000
#: The reader gets one turn at the GIL for each read, so a small pipe would hold git back.
_PIPE_BYTES = 1 << 20
#: The first with `log --diff-merges`.
_OLDEST_VERSION = (2, 31)

Command = Literal[
    "blame", "cat-file", "check-ignore", "config", "diff-files", "diff-index", "diff-tree", "grep",
    "log", "ls-files", "ls-tree", "merge-base", "rev-list", "rev-parse", "status",
    "fast-import", "init", "read-tree",  # only to make the demo's repository
]  # fmt: skip
Failure = Literal["not-installed", "too-old", "timed-out", "too-large", "failed"]

_PLAIN_DIFF = ("--no-ext-diff", "--no-textconv", "--no-color")
#: Options that keep a command from starting a program, or from changing its output as the config
#: says.
_OPTIONS: dict[Command, tuple[str, ...]] = {
    "blame": ("--no-textconv", "--no-ignore-revs-file"),
    "diff-files": (*_PLAIN_DIFF, "--ignore-submodules=dirty"),
    "diff-index": (*_PLAIN_DIFF, "--ignore-submodules=dirty"),
    "diff-tree": _PLAIN_DIFF,
    "grep": ("--no-textconv", "--no-color"),
    "log": (*_PLAIN_DIFF, "--no-show-signature"),
    "status": ("--ignore-submodules=dirty",),
}
#: These may pass a file of the working tree through a filter.
_FILTERING: frozenset[Command] = frozenset(
    {"blame", "diff-files", "diff-index", "ls-files", "status"}
)
_SETTINGS = (
    "core.fsmonitor=",
    f"core.hooksPath={os.devnull}",
    "core.longpaths=true",
    "core.quotePath=false",
    "diff.relative=false",
    "diff.orderFile=/dev/null",
    "diff.submodule=short",
    "format.pretty=medium",
    "i18n.logOutputEncoding=UTF-8",
    "log.follow=false",
    "log.showRoot=true",
    "submodule.recurse=false",
)
#: The user's own choices. Every other GIT_ variable may describe another repository, as inside a
#: git hook.
_INHERITED = ("GIT_CONFIG_", "GIT_EXEC_PATH")


class GitError(MemtuiError):
    """Git gave no answer. Nothing has changed, so a caller can go on without it."""

    def __init__(self, message: str, reason: Failure, output: bytes = b"") -> None:
        super().__init__(message)
        self.reason = reason
        #: What git wrote before it stopped, for example at a missing object. It may end within a
        #: record.
        self.output = output


def run_git(
    repository: Repository,
    command: Command,
    *arguments: str,
    paths: Sequence[str] = (),
    globs: Sequence[str] = (),
    stdin: bytes = b"",
    ok: Sequence[int] = (0,),
    timeout: float = TIME_LIMIT,
) -> bytes:
    """Run a command at the repository's top and return its output.

    Raises `GitError` unless its exit code is in `ok`.
    `paths` are literal, never options or globs; in `globs`, `*` also matches slashes.
    A revision from a user goes through `resolve_commit` first.
    """
    settings = [
        *_SETTINGS,
        *(_without_filters(repository, timeout) if command in _FILTERING else ()),
    ]
    line = ["git", "-C", str(repository.top), "--no-pager"]
    for setting in settings:
        line += ["-c", setting]
    if globs:
        paths = [*(f":(literal){path}" for path in paths), *(f":(top){glob}" for glob in globs)]
    elif command != "check-ignore":  # which refuses the option, and takes no globs anyway
        line.append("--literal-pathspecs")
    line += [command, *_OPTIONS.get(command, ()), *arguments]
    if paths:
        line += ["--", *paths]
    output = BytesIO()
    try:
        with _bounded_pipe(output) as pipe:
            code, errors = _run(line, _environment(repository), stdin, pipe, timeout)
    except FileNotFoundError:
        raise GitError("git is not installed, or is not on the PATH.", "not-installed") from None
    except subprocess.TimeoutExpired:
        message = f"git {command} took more than {timeout:g} seconds in {repository.top}."
        raise GitError(message, "timed-out", output.getvalue()) from None
    except (OSError, ValueError) as error:
        raise GitError(f"git {command} could not be started: {error}", "failed") from None
    if output.tell() > MAX_OUTPUT_BYTES:
        raise GitError(
            f"git {command} gave more than {short_size(MAX_OUTPUT_BYTES)} in {repository.top}.",
            "too-large",
        )
    if code not in ok:
        raise _failure(repository, command, errors.decode(errors="replace"), output.getvalue())
    return output.getvalue()


def resolve_commit(repository: Repository, revision: str) -> str | None:
    """The id of the commit that a revision names, if there is one."""
    if revision.startswith(("-", "^")):
        return None
    output = run_git(
        repository, "rev-parse", "--verify", "--quiet", f"{revision}^{{commit}}", ok=(0, 1)
    )
    commit = output.decode().strip()
    return commit if commit.isalnum() else None  # a range prints two


def head_commit(repository: Repository) -> str | None:
    """The commit that is checked out. Starts git only where the files do not tell."""
    return repository.head().commit or resolve_commit(repository, "HEAD")


def split_nul(output: bytes) -> list[str]:
    """The fields of `-z` output, decoded as file names are.

    A last field that was cut short is dropped.
    """
    return decoded_names(output).split("\0")[:-1]


def join_nul(fields: Iterable[str]) -> bytes:
    """The input for `--stdin -z`."""
    return "".join(f"{field}\0" for field in fields).encode(
        sys.getfilesystemencoding(), "surrogateescape"
    )


def _run(
    line: list[str], environment: dict[str, str], stdin: bytes, stdout: int, timeout: float
) -> tuple[int, bytes]:
    """Git's exit code and errors.

    On Windows `git.exe` starts the real one, which `subprocess.run` would wait for without limit.
    """
    pipe = subprocess.PIPE
    with subprocess.Popen(
        runnable(line), stdin=pipe, stdout=stdout, stderr=pipe, env=environment
    ) as git:
        try:
            errors = git.communicate(stdin, timeout)[1]
        except BaseException:
            end_program(git)
            raise
    return git.returncode, errors


@contextmanager
def _bounded_pipe(output: BytesIO) -> Iterator[int]:
    """A pipe that fills `output`. It closes past the limit, and that ends its writer."""

    def collect() -> None:
        while output.tell() <= MAX_OUTPUT_BYTES and (piece := os.read(reading, _PIPE_BYTES)):
            output.write(piece)
        os.close(reading)

    reading, writing = os.pipe()
    widen_pipe(reading, _PIPE_BYTES)
    collector = threading.Thread(target=collect, daemon=True)
    collector.start()
    try:
        yield writing
    finally:
        os.close(writing)
    collector.join()


def _without_filters(repository: Repository, timeout: float) -> list[str]:
    """Settings that turn off each filter by name, since git has no switch for all of them."""
    listing = ("-z", "--name-only", "--get-regexp", r"^filter\.")
    keys = split_nul(run_git(repository, "config", *listing, ok=(0, 1), timeout=timeout))
    if any("=" in key for key in keys):  # `-c` would end the key there
        raise GitError(
            f"The git config of {repository.top} names a filter that cannot be turned off.",
            "failed",
        )
    return [f"{key}=" for key in keys]


def _environment(repository: Repository) -> dict[str, str]:
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("GIT_") or name.startswith(_INHERITED)
    }
    # Before `git commit -a`, a hook is given what is about to be committed in an index of its own.
    index = real_path(os.environ.get("GIT_INDEX_FILE", ""))
    if os.path.dirname(index) == real_path(repository.git_dir):
        inherited["GIT_INDEX_FILE"] = index
    return inherited | {
        "GIT_CEILING_DIRECTORIES": str(repository.top.parent),
        "GIT_NO_LAZY_FETCH": "1",
        "GIT_ALLOW_PROTOCOL": "",  # stops that fetch in versions before 2.39.4
        "GIT_OPTIONAL_LOCKS": "0",
        "GIT_TERMINAL_PROMPT": "0",
        "GIT_FLUSH": "0",
        "LC_ALL": "C",
    }


def _failure(repository: Repository, command: Command, stderr: str, output: bytes) -> GitError:
    """Name the cause, and the cure where one is known."""
    said = subprocess.run(
        runnable(["git", "--version"]), input="", capture_output=True, text=True, errors="replace"
    ).stdout
    version = tuple(map(int, re.findall(r"\d+", said)[:2]))
    if version and version < _OLDEST_VERSION:
        needed = "{}.{}".format(*_OLDEST_VERSION)
        return GitError(
            f"memtui needs git {needed} or newer, and this is {said.strip()}. Upgrade git.",
            "too-old",
        )
    if "safe.directory" in stderr:
        cure = f"git config --global --add safe.directory {quote_word(repository.top.as_posix())}"
        return GitError(
            f"Another user owns {repository.top}, so git refuses it. If you trust it, run: {cure}",
            "failed",
        )
    lines = stderr.splitlines() or ["it gave no reason"]
    cause = next(
        (line.removeprefix("fatal: ") for line in lines if line.startswith("fatal: ")), lines[0]
    )
    return GitError(f"git {command} failed in {repository.top}: {cause}", "failed", output)
