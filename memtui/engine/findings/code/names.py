"""Which names the code has now, and which it used to have."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from memtui.engine.findings.code.citation_dates import Written
from memtui.engine.findings.code.paths import is_inside
from memtui.engine.findings.code.vocabulary import (
    MAX_PAST_FILE,
    MAX_PRESENT_FILE,
    NO_CODE,
    Vocabulary,
)
from memtui.engine.git.contents import each_content
from memtui.engine.git.history import GitHistory, last_of
from memtui.engine.git.log import Commit, PathChange
from memtui.engine.git.words import TO_WORDS, is_binary

_WORD = re.compile(r"\w+")
_MEMBER = re.compile(rb"(?:\.|::|->)\Z")
_OWN_MEMBER = re.compile(rb"\b(?:self|this|(?:function|def|fun|class|module) [\w:]+)(?:\.|::|->)\Z")
_ASSIGNMENT = re.compile(rb" ?=(?!=)")
_FUNCTION = re.compile(rb"\b(?:def|fn|fun|func|function|sub|func \([^()]*\)) (?:self\.)?\Z")
_OTHER_DEFINITION = re.compile(
    rb"\b(?:class|struct|enum|trait|interface|type|module|const|let|var|val) \Z"
)
_CALLABLE = re.compile(rb" ?[(<!]|::<|\?? ?[=:] ?(?:\(|async|function|lambda|func|[\w.]+\(|\w+ =>)")
_PLATFORM_VARIABLES = (b"GITHUB_", b"RUNNER_", b"XDG_", b"LC_", b"GIT_")


class Name(NamedTuple):
    """A word, and what a note means by it."""

    word: str
    #: It means what this package defines, and no namesake elsewhere.
    package: str = ""
    #: It means a function, and no field or variable of that name.
    is_function: bool = False

    def is_kept_in(self, path: str, data: bytes) -> bool:
        """Whether a present file keeps the name alive."""
        word = self.word.encode()
        if not (is_inside(path, self.package) and _has_word(data, word)):
            return False
        if not self.is_function:
            return True
        is_called = any(_CALLABLE.match(data, place + len(word)) for place in _places(data, word))
        return is_called or _follows(_FUNCTION, data, word)

    def belongs_to(self, path: str, data: bytes) -> bool:
        """Whether a past file shows that the name was the project's own."""
        word = self.word.encode()
        if not (is_inside(path, self.package) and _has_word(data, word)):
            return False
        if self.is_function:
            return _follows(_FUNCTION, data, word)
        if self.package:
            return _follows(_FUNCTION, data, word) or _follows(_OTHER_DEFINITION, data, word)
        return _is_own(data, word)


class Past(NamedTuple):
    history: GitHistory
    #: For each name, the changes that replaced a version of a file which had it.
    holders: dict[Name, list[PathChange]]
    #: The commits that replaced a version which the clone lacks, or which was left for lack of
    #: time.
    gaps: set[Commit]

    def is_complete(self, written: Written) -> bool:
        return all(_is_before(commit, written) for commit in self.gaps)

    def losses(self, name: Name, written: Written) -> list[PathChange]:
        """The changes since a date by which a file lost a name, or went away with it."""
        changes = self._since(name, written)
        versions = {change.old for change in changes}
        return [change for change in changes if change.new not in versions]

    def removal(self, name: Name, written: Written) -> PathChange | None:
        """The change that took the last of a name away, if the code had it when it was written."""
        changes, losses = self._since(name, written), self.losses(name, written)
        if any(self.history.is_in_submodule(change.path) for change in changes):
            return None
        for state in written.states(loss.commit for loss in losses):
            if any(self.history.blob(change.path, state) == change.old for change in changes):
                return last_of(losses)
        return None

    def _since(self, name: Name, written: Written) -> list[PathChange]:
        """Leaves out what was read for an older note's sake, so that no note sways another."""
        return [
            change
            for change in self.holders.get(name, [])
            if not _is_before(change.commit, written)
        ]


def _is_before(commit: Commit, written: Written) -> bool:
    return commit.time <= written.not_before and (
        written.commit is None or commit.leads_to(written.commit)
    )


def keepers(
    vocabulary: Vocabulary, names: set[Name], tick: Callable[[float], object]
) -> dict[Name, str]:
    """For each name that a present file has in its text or its path, one such file.

    Markdown files do not count, except by their paths. The vocabulary must have the present.
    """
    history = vocabulary.history
    by_word = _by_word(names)
    found: dict[Name, str] = {}
    for path in history.files:
        for word in by_word.keys() & words_in_path(path):
            found |= dict.fromkeys(by_word[word], path)
    candidates: dict[Name, list[str]] = {}
    for path, words in vocabulary.paths_with(by_word, tick).items():
        if path in history.files:
            for name in (name for word in words for name in by_word[word]):
                if name not in found and is_inside(path, name.package):
                    candidates.setdefault(name, []).append(path)
    # A name's first file nearly always has it still, so the others are read only if it does not.
    found |= _keepers_among(history, {name: paths[:1] for name, paths in candidates.items()})
    others = {name: paths[1:] for name, paths in candidates.items() if name not in found}
    return found | _keepers_among(history, others)


def _keepers_among(history: GitHistory, candidates: dict[Name, list[str]]) -> dict[Name, str]:
    asked: dict[str, list[tuple[Name, str]]] = {}
    for name, paths in candidates.items():
        for path in paths:
            asked.setdefault(history.files[path], []).append((name, path))
    found = {}
    for blob, data in each_content(history.repository, asked, MAX_PRESENT_FILE):
        for name, path in asked[blob]:
            if name not in found and name.is_kept_in(path, searched_text(path, data)):
                found[name] = path
    return found


def words_in_path(path: str) -> list[str]:
    return _WORD.findall(path)


def searched_text(path: str, data: bytes | None) -> bytes:
    """A file's content as far as names are looked for in it."""
    return b"" if data is None or NO_CODE.search(path) or is_binary(data) else data


def _has_word(data: bytes, word: bytes) -> bool:
    return next(_places(data, word), None) is not None


def had_in(
    vocabulary: Vocabulary, states: dict[Name, set[Commit]], tick: Callable[[float], object]
) -> set[tuple[Name, Commit]]:
    """Each name with those of its states of the code in which it was the project's own.

    The vocabulary must have these states.
    """
    history = vocabulary.history
    by_word = _by_word(set(states))
    asked: dict[str, list[tuple[Name, Commit, str]]] = {}
    for path, words in sorted(vocabulary.paths_with(by_word, tick).items()):
        if not vocabulary.has_past(path):
            continue
        names = (name for word in words for name in by_word[word] if is_inside(path, name.package))
        for name in names:
            for state in states[name]:
                if blob := history.blob(path, state):
                    asked.setdefault(blob, []).append((name, state, path))
    found = set()
    for blob, data in each_content(history.repository, asked, MAX_PAST_FILE):
        for name, state, path in asked[blob]:
            if (name, state) not in found and name.belongs_to(path, searched_text(path, data)):
                found.add((name, state))
    return found


def past_holders(
    vocabulary: Vocabulary, names: set[Name], commits: set[Commit], tick: Callable[[float], object]
) -> dict[Name, list[PathChange]]:
    """For each name, the changes by these commits that replaced a version which had it.

    The vocabulary must have their past.
    """
    history = vocabulary.history
    by_word = _by_word(names)
    candidates = vocabulary.paths_with(by_word, tick)
    replaced: dict[str, list[PathChange]] = {}
    for path in filter(vocabulary.has_past, sorted(candidates)):
        for change in history.changes(path):
            if change.old and change.commit in commits:
                replaced.setdefault(change.old, []).append(change)
    holders: dict[Name, list[PathChange]] = {}
    for blob, data in each_content(history.repository, replaced, MAX_PAST_FILE):
        for change in replaced[blob]:
            for name in (name for word in candidates[change.path] for name in by_word[word]):
                if name.belongs_to(change.path, searched_text(change.path, data)):
                    holders.setdefault(name, []).append(change)
    return holders


def commits_since(history: GitHistory, dates: list[Written]) -> set[Commit]:
    """The commits that may have come after one of these dates."""
    written = sorted({one.commit for one in dates if one.commit}, key=lambda one: one.span.start)
    earliest_time = min(one.not_before for one in dates)
    # A commit that leads to the first and the last of these leads to all between.
    ends = written[:1] + written[-1:]
    return {
        commit
        for commit in history.commits
        if commit.time > earliest_time or not all(map(commit.leads_to, ends))
    }


def _by_word(names: set[Name]) -> dict[str, list[Name]]:
    by_word: dict[str, list[Name]] = {}
    for name in sorted(names):
        by_word.setdefault(name.word, []).append(name)
    return by_word


def _follows(before: re.Pattern[bytes], data: bytes, word: bytes) -> bool:
    return any(before.search(data[max(0, place - 80) : place]) for place in _places(data, word))


def _places(data: bytes, word: bytes) -> Iterator[int]:
    """Where it stands as a whole word."""
    start = -1
    while (start := data.find(word, start + 1)) >= 0:
        neighbours = (
            data[max(0, start - 1) : start] + data[start + len(word) : start + len(word) + 1]
        )
        if not neighbours.translate(TO_WORDS).strip():
            yield start


def _is_own(data: bytes, word: bytes) -> bool:
    """Whether the name is the project's own.

    What a note says of a library's stays true once the code drops it.
    A name that a file only reaches through another, as in `Path.GetTempPath`, may be a library's.
    `env.API_URL` is a setting.
    """
    if word.isupper():
        return not word.startswith(_PLATFORM_VARIABLES)
    for place in _places(data, word):
        before = data[max(0, place - 40) : place]
        if (
            not _MEMBER.search(before)
            or _OWN_MEMBER.search(before)
            or _ASSIGNMENT.match(data, place + len(word))
        ):
            return True
    return False
