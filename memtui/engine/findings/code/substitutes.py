"""What a commit put in the place of a name or a file that it removed.

This is only ever suggested.
"""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import cache, lru_cache

from memtui.engine.findings.code import grounds
from memtui.engine.findings.code.note import Note
from memtui.engine.findings.code.renames import Renames
from memtui.engine.git.contents import read_contents
from memtui.engine.git.history import GitHistory
from memtui.engine.git.log import PathChange

_MAX_FILES = 20
_MAX_KEPT = 200
_MAX_RIVALS = 50
_MAX_FILE = 1_000_000
_MAX_LINE = 2000
#: Two names that are this alike may stand for each other on the evidence of a single line.
_ALIKE = 0.5
#: So many tokens around a name are enough to know its line again.
_TELLING_TOKENS = 6


class _EditedLines:
    """What one commit did to the lines of a file, in tokens. `now` is the file's present text."""

    def __init__(self, old: str, new: str, now: str, token: re.Pattern[str]) -> None:
        old_lines, new_lines = set(old.split("\n")), set(new.split("\n"))
        known = set(token.findall(old))
        #: Each word that the file gained, with its line, by the tokens beside it.
        self._new_words: dict[tuple[str, str], list[tuple[str, list[str]]]] = {}
        for line in sorted(new_lines - old_lines):
            tokens = token.findall(line[:_MAX_LINE])
            for position, word in enumerate(tokens):
                if word not in known and word[0].isidentifier():
                    self._new_words.setdefault(_neighbours(tokens, position), []).append(
                        (word, tokens)
                    )
        self._removed = (
            [line[:_MAX_LINE] for line in old_lines - new_lines] if self._new_words else []
        )
        self._token = token
        self.present = set(token.findall(now)) if self._new_words else set()

    def in_place_of(self, name: str) -> Iterator[str]:
        """For each line that lost a name, the new word that an added line has in the same place."""
        for line in self._removed:
            tokens = self._token.findall(line) if name in line else []
            if name not in tokens:
                continue
            fits = []
            for word, other in self._new_words.get(_neighbours(tokens, tokens.index(name)), [])[
                :_MAX_RIVALS
            ]:
                is_same_line = [word if part == name else part for part in tokens] == other
                likeness = _likeness(name, word)
                if likeness >= _ALIKE or (is_same_line and len(tokens) > _TELLING_TOKENS):
                    fits.append((is_same_line, likeness, word))
            if fits:
                yield max(fits)[-1]


class NameSubstitutes:
    """Finds the name that now stands where another stood. `word` is the pattern of a name."""

    def __init__(self, renames: Renames, word: str = r"\w+") -> None:
        self.renames = renames
        self.history = renames.history
        self._token = re.compile(rf"{word}|\S")
        self._edits: dict[PathChange, _EditedLines] = {}
        self._elect = cache(self._count_votes)

    def of(self, name: str, losses: list[PathChange], note: Note) -> str | None:
        """What most of the lines that lost a name have instead, if the code still has that."""
        edited = [change for change in losses if change.new or change.moved_to]
        latest = tuple(
            sorted(edited, key=lambda change: (change.commit.order, change.path))[-_MAX_FILES:]
        )
        word, is_present = self._elect(name, latest)
        if word:
            note.grounds.update(map(grounds.word, re.findall(r"\w+", word)))
            for change in latest:
                note.grounds.update(map(grounds.path, self.renames.trail(change.path)))
        return word if is_present else None

    def _count_votes(self, name: str, changes: tuple[PathChange, ...]) -> tuple[str, bool]:
        """The word that has a majority, if one has, and whether the code still has it."""
        edits = self._read(changes)
        votes = Counter(word for edit in edits for word in edit.in_place_of(name))
        for word, count in votes.most_common(1):
            if count * 2 > votes.total():
                return word, any(word in edit.present for edit in edits)
        return "", False

    def _read(self, changes: tuple[PathChange, ...]) -> list[_EditedLines]:
        if len(self._edits) > _MAX_KEPT:
            self._edits.clear()
        versions = {
            change: self._versions(change) for change in changes if change not in self._edits
        }
        wanted = (blob for blobs in versions.values() for blob in blobs if blob)
        contents = read_contents(self.history.repository, wanted, _MAX_FILE)
        for change, blobs in versions.items():
            old, new, now = (contents.get(blob, b"").decode(errors="replace") for blob in blobs)
            self._edits[change] = _EditedLines(old, new, now, self._token)
        return [self._edits[change] for change in changes]

    def _versions(self, change: PathChange) -> tuple[str, str, str]:
        """The ids of a file's content before a change, after it, and now."""
        path = change.moved_to or change.path
        present = path if path in self.history.files else self.renames.destination(path)
        return (
            change.old,
            self.history.blob(path, change.commit),
            self.history.files.get(present, ""),
        )


def _neighbours(tokens: list[str], position: int) -> tuple[str, str]:
    padded = ["", *tokens, ""]
    return padded[position], padded[position + 2]


def _likeness(one: str, other: str) -> float:
    return SequenceMatcher(None, one.lower(), other.lower()).ratio()


def substitute_for_file(history: GitHistory, removal: PathChange, note: Note) -> str:
    """The present file that the same commit added under the same name in another language or style.

    That is `get_user.py` for `Get-User.ps1`, and `cli/mod.rs` for `cli.rs`. Empty if there is none.
    """
    name = plain_file_name(removal.path)
    changed = history.paths_changed_by(removal.commit)
    changes = (
        history.latest(path, removal.commit) for path in changed if plain_file_name(path) == name
    )
    namesakes = [one.path for one in changes if one and not (one.old or one.moved_from)]
    note.grounds.update(map(grounds.path, namesakes))
    alike = [path for path in namesakes if path in history.files]
    folders = set(removal.path.split("/")[:-1])
    closeness = {path: len(folders.intersection(path.split("/"))) for path in alike}
    nearest = [path for path in alike if closeness[path] == max(closeness.values())]
    if len(nearest) != 1 or posixpath.basename(nearest[0]) == posixpath.basename(removal.path):
        return ""  # a namesake that is not even half like it is another file
    return nearest[0]


@lru_cache(maxsize=100_000)
def plain_file_name(path: str) -> tuple[str, bool]:
    """A file's name without case, marks and extension, and whether it is a document.

    A document never stands for a program. `cli/mod.rs` goes by its folder's name.
    """
    folder, name = posixpath.split(path)
    stem, suffix = posixpath.splitext(name)
    if stem in ("mod", "index", "__init__"):
        stem = posixpath.basename(folder)
    return re.sub(r"[\W_]", "", stem).casefold(), suffix == ".md"
