"""Names that the code no longer has."""

from collections.abc import Iterator
from functools import cached_property

from memtui.engine.findings.code import grounds
from memtui.engine.findings.code.codebase import Codebase, Suspect, states_of
from memtui.engine.findings.code.names import (
    Name,
    Past,
    commits_since,
    had_in,
    keepers,
    past_holders,
    searched_text,
    words_in_path,
)
from memtui.engine.findings.code.note import FileEdit, Note, cited_in
from memtui.engine.findings.code.substitutes import NameSubstitutes
from memtui.engine.findings.finding import Finding
from memtui.engine.git.log import Commit
from memtui.engine.git.words import words_in
from memtui.engine.markdown.citations import Citation
from memtui.engine.storage.tables.check_grounds import HeldGrounds

#: More states of the code than these hold most of its past, which is quicker to read in one pass.
_FEW_STATES = 40


class NameSearch:
    """A finder in three steps. Between them, workers read the code and other finders run.

    Most missing names were never the project's own, and the code of their time shows that. Only
    for the others is every later version read.
    """

    def __init__(self, notes: list[Note], code: Codebase) -> None:
        self.code = code
        self._readings = {
            (note, citation): _readings(note, citation, code)
            for note, citation in cited_in(notes, "name")
        }
        self._missing: dict[tuple[Note, Citation], Name] = {}
        self._suspects: list[Suspect] = []
        #: What `_start_past` gave for `_once_held`, if it has been called for those.
        self._past: tuple[set[Commit], set[Commit]] | None = None
        if self._readings:
            code.vocabulary.start_present()

    def look_back(self) -> None:
        """Pick the names that the code lacks now, and start to read what it had when they came."""
        if not self._readings:
            return
        code = self.code
        wanted = {name for names in self._readings.values() for name in names}
        kept_by = keepers(code.vocabulary, wanted, code.progress)
        for (note, citation), names in self._readings.items():
            note.grounds.update(_ground(name, kept_by.get(name)) for name in names)
            if lacking := [name for name in names if name not in kept_by]:
                self._missing[note, citation] = lacking[0]
        self._suspects = code.date(self._missing)
        if len(states_of(self._suspects)) > _FEW_STATES:
            self._start_past(self._suspects)
        elif self._once_held:
            self._past = self._start_past(self._once_held)

    def findings(self) -> Iterator[Finding]:
        code = self.code
        for note, citation in self._readings:
            if (note, citation) not in self._missing:
                note.confirmed.append(citation)
        suspects = self._once_held
        if not suspects:
            return
        commits, gaps = self._past or self._start_past(suspects)
        names = {self._missing[note, citation] for note, citation, _ in suspects}
        holders = past_holders(code.vocabulary, names, commits, code.progress)
        past = Past(code.history, holders, gaps)
        substitutes = NameSubstitutes(code.paths.renames)
        for suspect in suspects:
            note, citation, written = suspect
            name = self._missing[note, citation]
            removal = past.removal(name, written)
            if removal is None:
                if not past.is_complete(written):
                    code.doubt(suspect)
                continue
            yield note.finding(
                citation,
                "symbol",
                _evidence(name, code),
                cause=f"symbol:{name.word}",
                commit=removal.commit,
                replacement=substitutes.of(name.word, past.losses(name, written), note),
            )

    def _start_past(self, suspects: list[Suspect]) -> tuple[set[Commit], set[Commit]]:
        """Start to read the code since these were written. Gives those commits, and their gaps."""
        commits = commits_since(self.code.history, [suspect.written for suspect in suspects])
        return commits, self.code.vocabulary.start_past(commits)

    @cached_property
    def _once_held(self) -> list[Suspect]:
        """The suspects whose names the code may have had when they were written."""
        if not self._suspects:
            return []
        incomplete = self.code.vocabulary.start_states(states_of(self._suspects))
        states: dict[Name, set[Commit]] = {}
        for note, citation, written in self._suspects:
            if not written.may_be_older:
                states.setdefault(self._missing[note, citation], set()).update(written.states())
        had = had_in(self.code.vocabulary, states, self.code.progress)
        held = []
        for suspect in self._suspects:
            note, citation, written = suspect
            name = self._missing[note, citation]
            if written.may_be_older or any((name, state) in had for state in written.states()):
                held.append(suspect)
            elif not incomplete.isdisjoint(written.states()):
                self.code.doubt(suspect)
        return held


def shaken_by(edit: FileEdit, held: HeldGrounds) -> Iterator[str]:
    in_path = words_in_path(edit.path) if edit.comes_or_goes else []
    old, new = searched_text(edit.path, edit.old), searched_text(edit.path, edit.new)
    changed_lines = set(old.split(b"\n")) ^ set(new.split(b"\n"))
    in_text = (word.decode(errors="replace") for word in set(words_in(changed_lines)))
    words = {*in_path, *in_text}
    yield from map(grounds.word, words)
    for is_function in (False, True):
        start = grounds.kept(edit.path, "", as_function=is_function)
        for ground in held.starting(start):
            name = Name(ground.removeprefix(start), is_function=is_function)
            if name.word in words and not name.is_kept_in(edit.path, new):
                yield ground


def _ground(name: Name, keeper: str | None) -> str:
    if keeper is None:
        return grounds.word(name.word)
    return grounds.kept(keeper, name.word, as_function=name.is_function)


def _readings(note: Note, citation: Citation, code: Codebase) -> list[Name]:
    """The word anywhere in the code, and then what the note means by it if that is narrower."""
    is_call = note.document.lines[citation.line].startswith("(", citation.end)
    packages = filter(code.paths.has_manifest, code.place(note).packages)
    anywhere = Name(citation.target)
    meant = Name(citation.target, next(packages, ""), is_call)
    return [anywhere] if meant == anywhere else [anywhere, meant]


def _evidence(name: Name, code: Codebase) -> str:
    if name.package:
        return f"`{name.word}` is no longer in `{code.stored(name.package)}`"
    if name.is_function:
        return f"`{name.word}` is no longer a function"
    return f"`{name.word}` is no longer in the code"
