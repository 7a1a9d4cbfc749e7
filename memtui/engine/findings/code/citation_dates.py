"""Work out when a citation was written.

A citation dates from its first appearance in its note, so rewording or copying its line does not
make it new. Only a statement which itself says that the thing has gone is dated on its own.

Git's history tells for a tracked note. For any other, the state remembers when each statement and
citation was first seen.
"""

import hashlib
import math
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from memtui.engine.base.paths import real_path
from memtui.engine.base.text_files import decode
from memtui.engine.findings.code import grounds
from memtui.engine.findings.code.note import Note
from memtui.engine.findings.code.report import UncheckedReason
from memtui.engine.git.blame import Blame, Introduction
from memtui.engine.git.history import GitHistory
from memtui.engine.git.log import Commit
from memtui.engine.git.repository import Repository, find_repository
from memtui.engine.git.runner import head_commit
from memtui.engine.markdown.citations import MAX_LINE, Citation
from memtui.engine.storage.store import Store
from memtui.engine.storage.tables import first_seen
from memtui.engine.storage.tables.first_seen import Period, Sighting

_NOTES_AT_ONCE = 500
# Mending a path, or changing the layout or the emphasis, says nothing new.
_NO_WORDING = re.compile(r"(?<![\w./%-])[\w%-]*+[./][\w./%-]++|^\s*\d+[.)]|[-+*_`|>#\s]")
_NAME_BEFORE = re.compile(r"[A-Za-z\d][_-]?\Z")
_NAME_AFTER = re.compile(r"[_-]?[A-Za-z\d]")


class Written(NamedTuple):
    #: The state of the code at the time. None if the history does not go back so far.
    commit: Commit | None
    #: The later commit that wrote its line as it now stands, if one did.
    reworded: Commit | None = None
    #: The later commit that moved the note to where it is now, if one did.
    moved: Commit | None = None
    #: Where no commit wrote it: it may be older than `commit`, as far back as this time.
    not_before: float = math.inf
    #: Git's path for the note at the time. Empty for a note outside this repository.
    path: str = ""
    #: It is a change to a tracked note that is not committed yet.
    uncommitted: bool = False
    #: `commit` wrote it, and is not merely of the same time.
    exact: bool = False
    #: Its line has been written since, committed or not.
    edited: bool = False
    #: Why it may be older than the history shows.
    doubt: UncheckedReason | None = None

    @property
    def may_be_older(self) -> bool:
        """Whether it may speak of the code at any time since `not_before`."""
        return self.not_before < math.inf

    def states(self, losses: Iterable[Commit] = ()) -> list[Commit]:
        """The states of the code that it may speak of. It held if the code had the thing in one.

        `losses` are the commits that took such a thing away. What was first seen later may still
        have been written before one of them.
        """
        if self.commit is None:
            return []
        states = [self.commit, self.reworded] if self.reworded else [self.commit]
        if not self.may_be_older:
            return states
        for loss in sorted(set(losses), key=lambda loss: -loss.order):
            if loss.id and loss.time > self.not_before and loss.order <= self.commit.order:
                states += loss.parents[:1]
        return states

    def is_certain(self, state: Commit) -> bool:
        """Whether the note is known to have cited the thing in this state of the code."""
        return state in (self.commit, self.reworded, self.moved)


class _CitedText(NamedTuple):
    cited: str
    #: The wording of its line, where that is what is dated.
    wording: str = ""


class CitationDates:
    def __init__(self, store: Store, history: GitHistory) -> None:
        self.store = store
        self.history = history
        self._repository_of = cache(find_repository)
        self._blame_in = cache(self._new_blame)
        self._file = cache(self._real_file)
        self._tracked = cache(self._tracking)
        self._periods: dict[Note, dict[str, Period]] = {}

    def look_at(self, notes: list[Note]) -> None:
        """Remember the statements of the notes outside git, and which of them are new."""
        for note in notes:
            note.grounds.update(self._grounds_of(note))
        outside = [note for note in notes if self._tracked(note) is None]
        known = first_seen.read(self.store, (note.memory.id for note in outside))
        changed = {}
        for note in outside:
            before = known.get(note.memory.id, Sighting(0, {}))
            new = Period(before.looked, self._last_change(note))
            keys = [statement.key for statement in note.document.own_statements]
            keys += [_key(citation) for citation in note.citations]
            now = Sighting(
                self.history.head.time, {key: before.periods.get(key, new) for key in keys}
            )
            self._periods[note] = now.periods
            if now != before:
                changed[note.memory.id] = now
        first_seen.write(self.store, changed)

    def of(
        self, cited: list[tuple[Note, Citation]], tick: Callable[[], object]
    ) -> dict[tuple[Note, Citation], Written]:
        """When each was written. `look_at` must have seen their notes."""
        dates = {}
        tracked: dict[Blame, dict[Note, list[Citation]]] = {}
        for note, citation in cited:
            if note in self._periods:
                dates[note, citation] = self._first_seen(note, citation)
            elif found := self._tracked(note):
                tracked.setdefault(found[0], {}).setdefault(note, []).append(citation)
        for blame, citations in tracked.items():
            paths = {note: blame.tracked_path(self._file(note)) for note in citations}
            notes = list(citations)
            for first in range(0, len(notes), _NOTES_AT_ONCE):
                batch = notes[first : first + _NOTES_AT_ONCE]
                blame.load(paths[note] for note in batch)
                for note in batch:
                    tick()
                    dates |= self._from_git(blame, paths[note], note, citations[note])
        return dates

    def _from_git(
        self, blame: Blame, path: str, note: Note, citations: list[Citation]
    ) -> dict[tuple[Note, Citation], Written]:
        # A line stays the same through most versions, and is far quicker to find than its words.
        seen_in: dict[_CitedText, str | None] = {}

        def held_by(data: bytes, mentions: set[_CitedText]) -> set[_CitedText]:
            text = decode(data, note.memory.encoding).text.replace("\r", "\n")
            its_lines = set(text.split("\n"))
            for mention in mentions:
                if seen_in.get(mention) not in its_lines:
                    seen_in[mention] = _line_with(mention, text)
            return {mention for mention in mentions if seen_in[mention] is not None}

        lines = {
            one: _CitedText(one.text, _wording(note.document.lines[one.line])) for one in citations
        }
        origins = blame.origins(
            path, {*lines.values(), *(_CitedText(one.text) for one in citations)}, held_by
        )
        dates = {}
        for citation, line in lines.items():
            first, latest = origins.get(_CitedText(citation.text)), origins.get(line)
            if first != latest and note.tense.admits_loss(citation):
                first = latest
            written = self._written(blame, note, first)
            if latest and latest != first and written.exact:
                written = written._replace(reworded=latest.commit)
            dates[note, citation] = written._replace(edited=latest != first)
        return dates

    def _written(self, blame: Blame, note: Note, origin: Introduction | None) -> Written:
        is_own = blame.history is self.history
        if origin is None:
            written = self._at(self._last_change(note), note)
            if not is_own:
                return written
            # It may well speak of the staged change: "`a.py` is now `b.py`".
            commit = self.history.now if written.commit is self.history.head else written.commit
            return written._replace(commit=commit, path=self._git_path(note), uncommitted=True)
        if not is_own:
            return self._at(origin.commit.time, note)
        written = Written(origin.commit, moved=origin.moved, path=origin.path, exact=True)
        if self.history.is_cut_at(origin.commit):
            return written._replace(doubt="shallow")
        return written._replace(doubt="unreadable" if origin.may_be_older else None)

    def _first_seen(self, note: Note, citation: Citation) -> Written:
        periods = self._periods[note]
        statement = note.document.statement_at(citation.line)
        is_admitted = note.tense.admits_loss(citation)
        keys = [statement.key] if statement else []
        if not (is_admitted and statement):
            keys.append(_key(citation))
        last_change = self._last_change(note)
        known = [periods[key] for key in keys if key in periods]
        period = min(known, default=Period(last_change, last_change))
        is_edited = any(other != period for other in known)
        written = self._at(period.by, note)._replace(path=self._git_path(note), edited=is_edited)
        return written if is_admitted else written._replace(not_before=period.after)

    def _grounds_of(self, note: Note) -> Iterator[str]:
        """What decides which history a note has."""
        path, tracked = self._git_path(note), self._tracked(note)
        yield grounds.content(path)
        if tracked and tracked[0].history is not self.history:
            yield grounds.SAME_CODE  # it is in a submodule
        elif tracked and tracked[1] != path:
            # It stands for a note that has left the disk, and may come back.
            yield from (grounds.content(tracked[1]), grounds.SAME_NOTES)

    def _at(self, time: float, note: Note) -> Written:
        note.grounds.add(grounds.clock(time))
        commit = self.history.commit_at(time)
        return Written(commit, doubt="shallow" if self.history.is_cut_at(commit) else None)

    def _tracking(self, note: Note) -> tuple[Blame, str] | None:
        """The history that has a note, and its path there."""
        file = self._file(note)
        blame = self._blame_in(self._repository_of(file.parent))
        path = blame.tracked_path(file) if blame else ""
        return (blame, path) if blame and path else None

    def _new_blame(self, repository: Repository | None) -> Blame | None:
        """A reader of who wrote what, for the project's repository or one of its submodules."""
        if repository == self.history.repository:
            return Blame(self.history)
        if repository is None or not repository.top.is_relative_to(self.history.repository.top):
            return None
        head = head_commit(repository)
        return Blame(GitHistory(repository, head)) if head else None

    def _real_file(self, note: Note) -> Path:
        return Path(real_path(self.store.project.absolute(note.memory.path)))

    def _git_path(self, note: Note) -> str:
        file, repository = self._file(note), self.history.repository
        return repository.relative(file) if self._repository_of(file.parent) == repository else ""

    def _last_change(self, note: Note) -> float:
        try:
            return self._file(note).stat().st_mtime
        except OSError:  # it went during the check
            return self.store.clock()


def _line_with(mention: _CitedText, text: str) -> str | None:
    """The first line of a note's text that has a mention."""
    cited, start = mention.cited, -1
    while (start := text.find(cited, start + 1)) >= 0:
        if _is_whole_word(text, cited, start):
            end = text.find("\n", start)
            line = text[text.rfind("\n", 0, start) + 1 : end if end >= 0 else None]
            if not mention.wording or _wording(line) == mention.wording:
                return line
            if end < 0:
                break
            start = end
    return None


@lru_cache(maxsize=4096)
def _wording(line: str) -> str:
    """A line's words without its paths. Never empty, even for a line that is only a path."""
    return _NO_WORDING.sub("", line[:MAX_LINE]) + "."


def _is_whole_word(text: str, word: str, start: int) -> bool:
    """Whether it stands at a place other than as a part of a longer name."""
    runs_in = _NAME_BEFORE.search(text, max(0, start - 2), start)
    runs_on = not word.endswith("/") and _NAME_AFTER.match(text, start + len(word))
    return not runs_in and not runs_on


def _key(citation: Citation) -> str:
    return hashlib.sha256(citation.text.encode(errors="replace")).hexdigest()[:12]
