"""The project's code and its history, as finders ask about them."""

import posixpath
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import NamedTuple

from memtui.engine.base.memory import INSTRUCTIONS, Memory
from memtui.engine.base.paths import join_path, normal_path
from memtui.engine.base.workers import Workers
from memtui.engine.findings.code import grounds
from memtui.engine.findings.code.citation_dates import CitationDates, Written
from memtui.engine.findings.code.manifests import Manifests
from memtui.engine.findings.code.memo import Memo
from memtui.engine.findings.code.note import Note
from memtui.engine.findings.code.paths import NotePlace, Paths
from memtui.engine.findings.code.vocabulary import Vocabulary
from memtui.engine.git.history import GitHistory
from memtui.engine.git.log import Commit
from memtui.engine.markdown.citations import Citation


class Suspect(NamedTuple):
    """A citation that the code does not bear out now, and when it was written."""

    note: Note
    citation: Citation
    written: Written


def states_of(suspects: Iterable[Suspect]) -> set[Commit]:
    """The states of the code in which these were written or reworded."""
    return {state for suspect in suspects for state in suspect.written.states()}


class Codebase:
    """The code as git's index has it. Paths are git's, unless they are called stored."""

    def __init__(
        self,
        memo: Memo,
        history: GitHistory,
        disk: grounds.Disk,
        workers: Workers,
        *,
        as_staged: bool,
    ) -> None:
        self.memo = memo
        self.history = history
        self.workers = workers
        self._root = memo.store.project.root.as_posix()
        self._top = history.repository.top.as_posix().rstrip("/") + "/"
        self.paths = Paths(history, self.git_path("."), disk, as_staged=as_staged)
        self.dating = CitationDates(memo.store, history)
        #: Takes how far the present finder is, from 0 to 1. It raises to stop the check.
        self.progress: Callable[[float], object] = lambda _part: None
        #: The suspects that the history may be too short or too damaged to judge.
        self.doubts: list[Suspect] = []
        self._places: dict[Note, NotePlace] = {}

    @property
    def holds_project(self) -> bool:
        """Whether git has ever had a file of the project. It may only lie in a home folder's."""
        return not self.paths.root or bool(self.history.ever_below(self.paths.root))

    @cached_property
    def manifests(self) -> Manifests:
        return Manifests(self.memo, self.history, self.paths.root)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.memo, self.history, self.workers)

    def date(self, cited: Iterable[tuple[Note, Citation]]) -> list[Suspect]:
        """Find out when these were written. This reads old versions of their notes, so ask once."""
        pairs = list(cited)
        dates = self.dating.of(pairs, lambda: self.progress(0))
        suspects = [Suspect(note, citation, dates[note, citation]) for note, citation in pairs]
        self.doubts += [suspect for suspect in suspects if suspect.written.doubt]
        return suspects

    def doubt(self, suspect: Suspect) -> None:
        """Count a suspect as unchecked unless it is reported, since the clone lacks old code."""
        if not suspect.written.doubt:
            self.doubts.append(
                suspect._replace(written=suspect.written._replace(doubt="unreadable"))
            )

    def place(self, note: Note) -> NotePlace:
        if note not in self._places:
            path = self.git_path(note.memory.path)
            self._places[note] = self.paths.place_of(path, _home(note.memory, path))
        return self._places[note]

    def git_path(self, stored: str) -> str:
        """Git's name for a stored path. Empty for the top, and for what lies outside."""
        whole = normal_path(join_path(self._root, stored))
        return whole.removeprefix(self._top) if whole.startswith(self._top) else ""

    def stored(self, git_path: str) -> str:
        return posixpath.relpath(self._top + git_path, self._root)


def _home(memory: Memory, path: str) -> str:
    """The folder that an instruction file rules, or that holds a skill's own files."""
    if not memory.is_instructions:
        return ""
    folder = posixpath.dirname(path)
    if memory.source != INSTRUCTIONS:
        return folder
    # The rules in `web/.cursor/rules/` are about `web`.
    return f"/{folder}".partition("/.")[0].removeprefix("/")
