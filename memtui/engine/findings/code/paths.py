"""What has become of a cited file or folder."""

import posixpath
import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from memtui.engine.base.paths import is_other_spelling
from memtui.engine.findings.code import grounds
from memtui.engine.findings.code.citation_dates import Written
from memtui.engine.findings.code.renames import Renames
from memtui.engine.git.history import GitHistory, last_of
from memtui.engine.git.log import Commit, PathChange
from memtui.engine.markdown.citations import Citation
from memtui.engine.sources.other_programs import LINK_FORMS

_MANIFESTS = (
    "package.json", "deno.json", "pyproject.toml", "setup.py", "go.mod", "Cargo.toml", "pom.xml",
    "build.gradle", "build.gradle.kts", "Gemfile", "composer.json", "mix.exs", "pubspec.yaml",
)  # fmt: skip
#: A file in one of these is a sample or someone else's, so a note means it only by its whole path.
NOT_OUR_CODE = re.compile(
    r"(?:^|/)(?:node_modules|vendor|third_party|dist|_*fixtures_*|testdata|\.?venv|site-packages)/"
)
_SAMPLES = re.compile(r"(?:^|/)(?:examples?|samples?|templates?|demos?)(?:/|$)")
# `config.json` or `Node.js` seldom means the one file of that name that the project had.
_COMMON_NAME = re.compile(
    r"(?:index|main|app|config|settings|setup|tests?|utils?|types|file|script|example|foo|bar|data|input|output|results?"
    r"|report|readme|notes?|plan|spec|tasks|todo|package|requirements|node|next|vue)\.\w+",
    re.IGNORECASE,
)


class Meaning(NamedTuple):
    """One thing that a cited path can mean."""

    #: From the top of the repository.
    path: str
    #: The folder that the citation counts from.
    base: str


class Fate(NamedTuple):
    was: Meaning
    #: The change that took it away.
    change: PathChange
    #: Where it is now, if git saw it move.
    moved_to: str = ""
    #: What is there is surely the thing that the note means.
    sure: bool = False


class NotePlace(NamedTuple):
    """Where a note stands."""

    #: Git's path for it. Empty for a note outside the repository.
    note: str
    #: The folders below the project's root that it speaks of, the innermost first.
    packages: tuple[str, ...] = ()


class Paths:
    """Paths are git's. `root` is the project's folder among them, which is empty at the top.

    With `as_staged`, a file that the next commit removes is gone, even if it is still on disk.
    """

    def __init__(
        self, history: GitHistory, root: str, disk: grounds.Disk, *, as_staged: bool
    ) -> None:
        self.history = history
        self.root = root
        self.disk = disk
        self.as_staged = as_staged
        self._top = history.repository.top.as_posix()
        self.renames = Renames(history)
        self.ending_with = cache(self._ending_with)
        self.exists = cache(self._exists)
        self._present_with = cache(self._first_present)
        self.fate_of = cache(self._fate_of)
        self.grounds_of_fate = cache(self._grounds_of_fate)

    def place_of(self, note: str, home: str) -> NotePlace:
        """A note speaks of each package that holds it, and of its `home` folder if it has one."""
        packages = []
        folder = posixpath.dirname(note)
        while is_inside(folder, self.root) and folder != self.root:
            if folder == home or self.has_manifest(folder):
                packages.append(folder)
            folder = posixpath.dirname(folder)
        return NotePlace(note, tuple(packages))

    def has_manifest(self, folder: str) -> bool:
        return any(f"{folder}/{name}" in self.history.files for name in _MANIFESTS)

    def removals(self, citation: Citation, place: NotePlace) -> Iterator[Commit]:
        """The commits that took away anything that a citation may have meant."""
        meant = [meaning.path for meaning in self.meanings(citation, place)]
        for path in (*meant, *self.ending_with(citation.target.rstrip("/"))):
            if last := last_of(self.history.removals(path)):
                yield last.commit

    def grounds_of_present(self, citation: Citation, place: NotePlace) -> list[str]:
        """What shows that a cited path holds. Empty if it may not."""
        tried = []
        for meaning in self.meanings(citation, place):
            tried.append(grounds.stays_at(f"{self._top}/{meaning.path}"))
            if self.exists(meaning.path):
                return tried
            if self.has_ever_had(meaning.path):
                return []
        if citation.setting == "link":
            return []
        ending, scope = citation.target.rstrip("/"), self._scope(citation, place)
        present = self._present_with(ending, scope)
        if not present:
            return []
        if nearer := [package for package in place.packages if len(package) > len(scope)]:
            # One that came and went in a nearer package would be what it means.
            tried.append(grounds.below(nearer[-1], f"/{ending}\n"))
        return [*tried, grounds.stays_at(f"{self._top}/{present}")]

    def may_have_gone(self, citation: Citation, place: NotePlace) -> bool:
        """Whether it is worth finding out when a path that does not hold was written."""
        if citation.setting == "link" or self.history.is_cut_at(None):
            return True
        meant = (meaning.path for meaning in self.meanings(citation, place))
        return any(map(self.has_ever_had, meant)) or bool(self._meant_by_ending(citation, place))

    def fate(self, citation: Citation, place: NotePlace, written: Commit) -> Fate | None:
        """What has become of the thing that a path meant at a commit. None unless that is gone."""
        meanings = list(self.meanings(citation, place))
        whole = next((one for one in meanings if self.history.has(one.path, written)), None)
        if whole is None:
            is_whole = citation.setting == "link" or citation.text.startswith(("./", "../", "/"))
            if is_whole or any(self.exists(one.path) for one in meanings):
                return None
            return self._fate_by_ending(citation, place, written)
        # Any other reading keeps the citation true, unless it meant its package's own file.
        readings = [whole] if whole.base in place.packages else meanings
        if any(self.exists(one.path) for one in readings):
            return None
        if is_bare_name(citation) and whole.base not in (*place.packages, self.root):
            # One note names another, wherever that is.
            return self._fate_by_ending(citation, place, written)
        fate = self.fate_of(whole, written)
        if fate is None or self._may_mean_another(citation, fate, written):
            return None
        if is_bare_name(citation) and self._had_namesake(whole, written):
            return fate._replace(sure=False)
        return fate

    def last_fate(self, citation: Citation, note: str) -> Fate | None:
        """What became of the last file that a dead link could have meant at any time."""
        return next(
            filter(None, map(self._fate_of_file, self.meanings(citation, NotePlace(note)))), None
        )

    def fate_of_note(self, name: str, note: str) -> Fate | None:
        """What became of the one note in the same store that a wiki link could have meant."""
        ending = name.removesuffix(".md") + ".md"
        meanings = [_by_ending(path, ending) for path in self.ending_with(ending)]
        store = note.removeprefix(f"{self.root}/").partition("/")[0]
        near = [
            meaning
            for meaning in meanings
            if is_inside(meaning.path, posixpath.join(self.root, store))
        ]
        return self._fate_of_file(near[0]) if len(near) == 1 else None

    def fate_after_note_moved(
        self, citation: Citation, then: str, now: str, written: Commit
    ) -> Fate | None:
        """The fate of a link's target, for a link that broke because its own note moved."""
        meant = next(self.meanings(citation, NotePlace(then)), None)
        move = self.history.removal(then)
        if (
            meant is None
            or move is None
            or then == now
            or not self.history.has(meant.path, written)
        ):
            return None
        from_here = Meaning(meant.path, posixpath.dirname(now))
        if self.exists(meant.path):
            return Fate(from_here, move, meant.path, sure=True)
        return self.fate_of(from_here, written)

    def meanings(self, citation: Citation, place: NotePlace) -> Iterator[Meaning]:
        """The whole paths that a citation can stand for, the likeliest first."""
        target = citation.target
        top = self._top
        beside = [posixpath.dirname(place.note)] if place.note else []
        if target.startswith(top + "/"):
            target = target.removeprefix(top)
            bases = [""]
        elif target.startswith("/"):
            bases = [self.root, ""]
        elif citation.form:
            form = LINK_FORMS[citation.form]
            folders = form.folders(place.note.removeprefix(f"{self.root}/"))
            target = form.file_named(target)
            bases = [posixpath.join(self.root, folder).rstrip("/") for folder in folders]
        elif citation.setting == "link":
            bases = [*beside, self.root, ""]
        else:
            bases = [*place.packages, self.root, "", *beside]
        for base in dict.fromkeys(bases):
            path = posixpath.normpath(posixpath.join(base, target.lstrip("/")))
            if path.partition("/")[0] not in (".", ".."):
                yield Meaning(path, base)

    def grounds_of_missing(
        self, citation: Citation, place: NotePlace, written: Written
    ) -> Iterator[str]:
        """What the fate of a cited path rests on, beside the paths that it can mean."""
        ending = citation.target.rstrip("/")
        meant = {meaning.path for meaning in self.meanings(citation, place)}
        meant.update(self._meant_by_ending(citation, place))
        if written.path and written.path != place.note:
            yield grounds.path(written.path)
            meant.update(
                meaning.path for meaning in self.meanings(citation, NotePlace(written.path))
            )
        for path in filter(self.has_ever_had, meant):
            yield from self.grounds_of_move(path, citation)
        if written.may_be_older:
            # Each removal in such a folder is a time at which it may have held.
            folders = filter(self.history.ever_below, (*meant, *self.ending_with(ending)))
            yield from map(grounds.below, folders)

    def grounds_of_move(self, path: str, citation: Citation) -> Iterator[str]:
        """What the fate of one path rests on, and how a citation would name it now."""
        yield from self.grounds_of_fate(path)
        if "/" not in citation.target.rstrip("/"):
            # A new name will do alone, unless another file has it too.
            for later in self.renames.trail(path):
                yield grounds.path(posixpath.basename(later))

    def _grounds_of_fate(self, path: str) -> list[str]:
        places = list(self.renames.trail(path))
        while not self.exists(path) and (path := posixpath.dirname(path)):
            places.append(path)
        return [grounds.path(place) for place in places]

    def look(self, path: str) -> str:
        """What the disk has at a path, as `Disk.look` describes it."""
        return self.disk.look(f"{self._top}/{path}")

    def widest_gone(self, path: str) -> str:
        """The outermost folder of a missing path that is gone too, or else the path."""
        while (folder := posixpath.dirname(path)) and not self.exists(folder):
            path = folder
        return path

    def is_name_shared(self, path: str) -> bool:
        """Whether another present file has its name."""
        namesakes = self.history.named(posixpath.basename(path))
        return any(other != path and other in self.history.files for other in namesakes)

    def has_ever_had(self, path: str) -> bool:
        return self.history.was_file(path) or bool(self.history.ever_below(path))

    def _is_tracked(self, path: str) -> bool:
        return self.history.has(path, self.history.now)

    def _exists(self, path: str) -> bool:
        if self._is_tracked(path):
            return True
        if self.history.is_in_submodule(path) and self.has_ever_had(path):
            return True  # its folder became a submodule, which may not be checked out
        if self.as_staged and self.history.has(path, self.history.head):
            return False
        if self.look(path) in ("", "/"):
            return False  # a folder with only leftovers does not count
        # Git may have renamed it to another case, which this disk does not tell apart.
        return not is_other_spelling(path, self.history.repository.top)

    def _scope(self, citation: Citation, place: NotePlace) -> str:
        """The innermost of a note's packages that has ever had such a path, or else the root."""
        ending = citation.target.rstrip("/")
        return next(
            (package for package in place.packages if self.ending_with(ending, package)), self.root
        )

    def _first_present(self, ending: str, scope: str) -> str:
        """A path with this ending that exists, if any does. Git's are tried before the disk."""
        paths = self.ending_with(ending, scope)
        tracked = next(filter(self._is_tracked, paths), "")
        return tracked or next(filter(self.exists, paths), "")

    def _meant_by_ending(self, citation: Citation, place: NotePlace) -> tuple[str, ...]:
        """The paths that a citation may have meant by its last parts, if none of them is left."""
        ending, scope = citation.target.rstrip("/"), self._scope(citation, place)
        is_one_word = "/" not in ending and not re.search(r"\w\.\w|^\.\w+[-_]\w", ending)
        if is_one_word or _COMMON_NAME.fullmatch(ending) or self._present_with(ending, scope):
            return ()
        return self.ending_with(ending, scope)

    def _fate_by_ending(self, citation: Citation, place: NotePlace, written: Commit) -> Fate | None:
        """The fate of a path that is cited by its last parts, which holds while any has them."""
        ending, scope = citation.target.rstrip("/"), self._scope(citation, place)
        namesakes = self._meant_by_ending(citation, place)
        meant = [
            path
            for path in namesakes
            if not NOT_OUR_CODE.search(path) and self.history.has(path, written)
        ]
        fates = [
            fate for path in meant if (fate := self.fate_of(_by_ending(path, ending), written))
        ]
        if not fates:
            return None
        fate = max(fates, key=lambda fate: fate.change.commit.order)
        if len({posixpath.basename(other.moved_to) for other in fates}) > 1:
            fate = Fate(fate.was, fate.change)  # copies that went different ways
        # A note in a package, or one that names a sample's file, may mean one that git never saw.
        is_elsewhere = (place.packages and scope == self.root) or _SAMPLES.search(fate.was.base)
        removals = filter(None, map(self.history.removal, namesakes))
        last = last_of([fate.change, *removals]) or fate.change
        return fate._replace(change=last, sure=fate.sure and not is_elsewhere)

    def _had_namesake(self, meaning: Meaning, written: Commit) -> bool:
        others = self.ending_with(posixpath.basename(meaning.path), meaning.base)
        return any(path != meaning.path and self.history.has(path, written) for path in others)

    def _may_mean_another(self, citation: Citation, fate: Fate, written: Commit) -> bool:
        """Whether a deleted folder's name has another sense that still holds.

        `scripts/` may be any such folder, and `src/sync` a module that is now one file.
        """
        path, ending = fate.was.path, citation.target.rstrip("/")
        if fate.moved_to or self.history.was_file(path):
            return False
        if "/" not in ending:
            others = (posixpath.join(self.root, ending), *self.ending_with(ending))
            return any(self.exists(other) and self.history.has(other, written) for other in others)
        siblings = self.history.ever_below(posixpath.dirname(path))
        is_module = any(
            file.rpartition(".")[0] == path and file in self.history.files for file in siblings
        )
        return is_module and ending == citation.target

    def _fate_of_file(self, meaning: Meaning) -> Fate | None:
        change = None if self.exists(meaning.path) else self.history.removal(meaning.path)
        return change and Fate(meaning, change, *self.renames.of_file(meaning.path))

    def _fate_of(self, meaning: Meaning, written: Commit) -> Fate | None:
        change = last_of(self.history.removals(meaning.path))
        if change is None:
            return None
        if self.history.blob(meaning.path, written):
            return Fate(meaning, change, *self.renames.of_file(meaning.path))
        return Fate(meaning, change, *self.renames.of_folder(meaning.path))

    def _ending_with(self, ending: str, scope: str | None = None) -> tuple[str, ...]:
        """Every path with this ending that the project, or one folder of it, has ever had."""
        if scope is not None:
            return tuple(path for path in self.ending_with(ending) if is_inside(path, scope))
        named, end = self.history.named(posixpath.basename(ending)), f"/{ending}"
        return tuple(path for path in named if path.endswith(end) and is_inside(path, self.root))


def marks_package(path: str) -> bool:
    return posixpath.basename(path) in _MANIFESTS


def is_inside(path: str, folder: str) -> bool:
    return not folder or f"{path}/".startswith(f"{folder}/")


def _by_ending(path: str, ending: str) -> Meaning:
    return Meaning(path, path.removesuffix(f"/{ending}"))


def is_bare_name(citation: Citation) -> bool:
    return "/" not in citation.text + citation.target and citation.setting != "link"
