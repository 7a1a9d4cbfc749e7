"""Find a subcommand or flag that the project's own program no longer registers."""

import posixpath
import re
from collections.abc import Callable, Iterator
from itertools import chain

from memtui.engine.findings.code import grounds
from memtui.engine.findings.code.codebase import Codebase, Suspect, states_of
from memtui.engine.findings.code.command_lines import is_source, plain_command, registered_in
from memtui.engine.findings.code.definitions import Definitions
from memtui.engine.findings.code.manifests import declared_in_any
from memtui.engine.findings.code.note import FileEdit, Note, words_at
from memtui.engine.findings.code.paths import NOT_OUR_CODE
from memtui.engine.findings.finding import Finding
from memtui.engine.git.history import last_of
from memtui.engine.markdown.citations import Citation
from memtui.engine.markdown.statements import CODE_SPAN

_TEST = re.compile(r"(?:^|/)(?:tests?|spec|__tests__|examples?)/|[._]test\.\w+$|(?:^|/)test_")
_PROGRAM_PATH = re.compile(
    r"(?:^|/)(?:cmd/([\w-]+)/main\.go|(\w+)/__main__\.py|(?:exe|src/bin)/([\w-]+)(?:\.rs)?)$"
)
_WORD = r"(?: ([a-z][\w:-]*)(?![\w./=-]))?"
_BEFORE_PROGRAM = r"(?:^\s*|[$;&|(] *|\./|\b(?:npx|uvx|run|exec) |-m )"
_FROM_SOURCE = r"(?:cargo|dotnet) run(?: --release| -q)? --|go run (?:\.|main\.go)"
_FLAG = re.compile(r"(?<!\S)--[a-z][\w-]+")
# Away from the program's name, `--force` could be anybody's.
_LONE_FLAG = re.compile(r"--[a-z]+(?:-[a-z]+)+")
_QUOTED = re.compile(rb"""["'`](?:--)?([a-z][\w:-]*)["'`]""")
_GONE = re.compile(
    r"\b(?:remov|deprecat|renam|replac|retir|legacy|instead of|no longer)", re.IGNORECASE
)
_SAME_COMMAND_FILES = "same command files"


def find(notes: list[Note], code: Codebase) -> Iterator[Finding]:
    programs = _programs(code)
    if not programs:
        return
    names = "|".join(map(re.escape, programs))
    program = rf"(?:(?:[\w.-]+/)*(?:{names})|{_FROM_SOURCE})"
    call = re.compile(rf"{_BEFORE_PROGRAM}{program}(?= ){_WORD}{_WORD}([^;&|#\"']*)")
    clue = re.compile(f"{names}|--|go run")
    cited = [(note, citation) for note in notes for citation in _cited(note, call, clue)]
    if not cited:
        return
    present = _Present(code)
    missing = []
    for note, citation in cited:
        note.grounds.add(grounds.defined("command", plain_command(citation.text)))
        if plain_command(citation.text) in present.registered:
            note.confirmed.append(citation)
            continue
        note.grounds.update(
            (_SAME_COMMAND_FILES, grounds.defined("quoted", citation.text.removeprefix("--")))
        )
        if not present.may_have(citation.text) and note.tense.speaks_of_today(citation):
            missing.append((note, citation))

    def is_command_line(path: str) -> bool:
        return posixpath.dirname(path) in present.folders and _is_own_source(path)

    suspects = _once_registered(code.date(missing), code, is_command_line)
    wanted = {plain_command(suspect.citation.text) for suspect in suspects}
    defined = Definitions(code, wanted, is_command_line, registered_in)
    for suspect in suspects:
        if finding := _judge(suspect, defined):
            yield finding


def shaken_by(edit: FileEdit) -> Iterator[str]:
    if edit.comes_or_goes and _PROGRAM_PATH.search(edit.path):
        yield grounds.EVERYTHING
    if any(one.role == "program" for one in edit.differing(declared_in_any)):
        yield grounds.EVERYTHING
    if not _is_own_source(edit.path):
        return
    before, after = (registered_in(edit.path, data or b"") for data in (edit.old, edit.new))
    yield from (grounds.defined("command", name) for name in before ^ after)
    if before and after:
        yield from (grounds.defined("quoted", name) for name in edit.differing(_quoted_in))
    elif before or after:
        yield _SAME_COMMAND_FILES


def _programs(code: Codebase) -> set[str]:
    """The names by which the project's own programs are run."""
    programs = {one.name for _, one in code.manifests.now if one.role == "program" and one.name}
    for path in code.history.files:
        if (match := _PROGRAM_PATH.search(path)) and _is_own(path):
            programs.add(match[1] or match[2] or match[3])
    return programs


def _cited(note: Note, call: re.Pattern[str], clue: re.Pattern[str]) -> Iterator[Citation]:
    """Each word that may be a subcommand or a flag, in the note's calls of the program."""
    for statement, number, line in note.lines_with(clue):
        spans = [match.span("code") for match in CODE_SPAN.finditer(line)]
        if statement.kind == "code":
            spans = [(0, len(line))]
        if not spans or _GONE.search(line):
            continue
        for start, end in spans:
            code = line[start:end]
            places = [(0, len(code))] if _LONE_FLAG.fullmatch(code) else []
            for match in call.finditer(code):
                places += [match.span(group) for group in (1, 2) if match[group]]
                places += [flag.span() for flag in _FLAG.finditer(code, *match.span(3))]
            for first, last in places:
                yield words_at(number, line, (start + first, start + last))


class _Present:
    """What the source files register now."""

    def __init__(self, code: Codebase) -> None:
        sources = [file for file in code.history.files.items() if _is_own_source(file[0])]
        parsed = code.memo.parsed(registered_in, sources)
        files = [file for file, names in parsed.items() if names]
        self.registered: set[str] = set().union(*parsed.values())
        #: The folders of those that register anything.
        self.folders = {posixpath.dirname(path) for path, _ in files}
        self._quoted: set[str] = set().union(*code.memo.parsed(_quoted_in, files).values())

    def may_have(self, name: str) -> bool:
        """Whether an alias, a table or an unknown library may register it in some other way."""
        return not self.registered or name.removeprefix("--") in self._quoted


def _quoted_in(_path: str, data: bytes) -> set[str]:
    return {name.decode() for name in _QUOTED.findall(data)}


def _once_registered(
    suspects: list[Suspect], code: Codebase, is_command_line: Callable[[str], bool]
) -> list[Suspect]:
    """Those that may have been registered when they were written.

    Most are another program's, and this spares reading every version of the source for them.
    """
    if not suspects:
        return []
    history = code.history
    sources = list(filter(is_command_line, history.paths))
    versions = {
        state: [(path, blob) for path in sources if (blob := history.blob(path, state))]
        for state in states_of(suspects)
    }
    parsed = code.memo.parsed(registered_in, chain.from_iterable(versions.values()))
    registered = {
        state: {name for file in files for name in parsed.get(file, ())}
        for state, files in versions.items()
    }
    held = []
    for suspect in suspects:
        name, written = plain_command(suspect.citation.text), suspect.written
        if written.may_be_older or any(name in registered[state] for state in written.states()):
            held.append(suspect)
    return held


def _judge(suspect: Suspect, defined: Definitions) -> Finding | None:
    note, citation, written = suspect
    name = plain_command(citation.text)
    losses = defined.losses(name)
    removal = last_of(losses)
    states = written.states(loss.commit for loss in losses)
    if removal is None or not any(defined.files(name, state) for state in states):
        return None
    what = "flag" if name.startswith("--") else "subcommand"
    evidence = f"`{citation.text}` is no longer a {what} in `{removal.path}`"
    return note.finding(
        citation, "command", evidence, cause=f"command:{name}", commit=removal.commit
    )


def _is_own_source(path: str) -> bool:
    return is_source(path) and _is_own(path)


def _is_own(path: str) -> bool:
    return not (NOT_OUR_CODE.search(path) or _TEST.search(path))
