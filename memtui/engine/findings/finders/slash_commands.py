"""Find a slash command or skill that the project defined for its agents, and defines no longer."""

import re
from collections.abc import Iterator

from memtui.engine.findings.code import grounds
from memtui.engine.findings.code.codebase import Codebase, Suspect
from memtui.engine.findings.code.definitions import Definitions
from memtui.engine.findings.code.note import FileEdit, Note, words_at
from memtui.engine.findings.code.paths import NOT_OUR_CODE
from memtui.engine.findings.finding import Finding
from memtui.engine.git.history import last_of
from memtui.engine.git.log import PathChange
from memtui.engine.markdown.citations import Citation

# A single word, as in `/review` or `/api`, may be a client's own command or a route.
_CITED = re.compile(r"`(/[a-z][a-z\d]*(?:[-_:][a-z\d]+)+)[` ]")
_SOURCE = re.compile(
    r"(?:^|/)(?:commands/(?P<command>[\w/-]+)\.(?:md|toml)|skills/(?P<skill>[\w-]+)(?:/SKILL)?\.md)$"
)
_NAME = re.compile(rb"""(?m)^name: *["']?([\w:-]+)""")
_HEAD_BYTES = 2000


def find(notes: list[Note], code: Codebase) -> Iterator[Finding]:
    cited = [(note, citation) for note in notes for citation in _cited(note)]
    present = _present(code) if cited else set()
    missing = []
    for note, citation in cited:
        note.grounds.update(grounds.defined("slash", name) for name in _readings(citation))
        if _readings(citation) & present:
            note.confirmed.append(citation)
        elif note.tense.speaks_of_today(citation):
            missing.append((note, citation))
    wanted = {name for _, citation in missing for name in _readings(citation)}
    defined = Definitions(code, wanted, _is_source, _names)
    lost = [(note, citation) for note, citation in missing if _losses(defined, citation)]
    for suspect in code.date(lost):
        if finding := _judge(suspect, defined):
            yield finding


def shaken_by(edit: FileEdit) -> Iterator[str]:
    if _is_source(edit.path):
        yield from (grounds.defined("slash", name) for name in edit.differing(_names))


def _cited(note: Note) -> Iterator[Citation]:
    for _, number, line in note.lines_with(_CITED):
        for match in _CITED.finditer(line):
            yield words_at(number, line, match.span(1))


def _present(code: Codebase) -> set[str]:
    files = [(path, blob) for path, blob in code.history.files.items() if _is_source(path)]
    defined = code.memo.parsed(_names, files)
    return {name for file in files for name in defined.get(file) or _names(file[0], b"")}


def _losses(defined: Definitions, citation: Citation) -> list[PathChange]:
    return [loss for name in sorted(_readings(citation)) for loss in defined.losses(name)]


def _judge(suspect: Suspect, defined: Definitions) -> Finding | None:
    note, citation, written = suspect
    losses = _losses(defined, citation)
    states = written.states(loss.commit for loss in losses)
    held = any(defined.files(name, state) for name in _readings(citation) for state in states)
    removal = last_of(losses)
    if removal is None or not held:
        return None
    note.grounds.add(grounds.path(removal.moved_to))
    replacement = None
    if removal.moved_to in defined.history.files and _is_source(removal.moved_to):
        old, new = _name_by_place(removal.path), _name_by_place(removal.moved_to)
        if citation.text.endswith(old):
            replacement = citation.text.removesuffix(old) + new
    return note.finding(
        citation,
        "command",
        f"`{citation.text}` is no longer defined by `{removal.path}`",
        cause=f"command:{citation.text}",
        commit=removal.commit,
        replacement=replacement,
    )


def _is_source(path: str) -> bool:
    return bool(_SOURCE.search(path)) and not NOT_OUR_CODE.search(path)


def _names(path: str, data: bytes) -> set[str]:
    """The names that a file answers to, by its place and by its frontmatter."""
    name = _name_by_place(path)
    own = (own.decode() for own in _NAME.findall(data[:_HEAD_BYTES]))
    return {name, name.rpartition(":")[2], *own}


def _name_by_place(path: str) -> str:
    place = _SOURCE.search(path)
    assert place is not None
    return (place["command"] or place["skill"]).replace("/", ":")


def _readings(citation: Citation) -> set[str]:
    """What `/docs:build` may mean: a command in the folder `docs`, or that of a plugin."""
    name = citation.text.removeprefix("/")
    return {name, name.partition(":")[2] or name}
