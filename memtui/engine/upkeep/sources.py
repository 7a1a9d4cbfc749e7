"""List the stores of memories that there are, and choose which ones a project uses."""

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from memtui.engine.base.errors import InvalidInput, NotFound, did_you_mean
from memtui.engine.base.memory import LOADED_BY_AGENTS, USER_NOTES
from memtui.engine.base.paths import expand_home, is_absolute, real_path
from memtui.engine.config.loading import user_config_file
from memtui.engine.library import Library
from memtui.engine.sources.discovery import list_files
from memtui.engine.sources.folders import PASSED_OVER, own_folders
from memtui.engine.sources.markdown_folders import markdown_folders, why_empty
from memtui.engine.sources.other_programs import (
    ImportedInstructions,
    orphaned_stores,
    stores_outside,
)
from memtui.engine.sources.project_sources import (
    EXCLUSION,
    find_sources,
    is_in_worktree,
    searched_places,
    sources_of,
    stored_form,
    stores_in_project,
)
from memtui.engine.sources.source import OWN_NAMES, SUFFIXES, Source, locate
from memtui.engine.sources.user_notes import user_notes
from memtui.engine.upkeep.source_lists import SourceLists

# Every `memtui index` asks for the offer, which needs neither YAML nor the Markdown parser.
if TYPE_CHECKING:
    from memtui.engine.findings.finding import Finding
    from memtui.engine.index.indexer import Progress

_OFFERED = "offered_sources"
_LEFT_BEHIND = "was added to an earlier project at this path"
_OWN_LABELS = {
    "specs": "Spec folders",
    "memory": "Project memories",
    "local": "Kept out of git",
    USER_NOTES: "Your notes for all projects",
}
#: An `unreachable` store is in use but missing for now, and the project of an `orphaned` one is
#: gone.
SourceStatus = Literal["active", "unreachable", "available", "orphaned"]


@dataclass(frozen=True)
class StoreEntry:
    #: What `source:` takes in a query.
    name: str
    #: What it is, for people.
    label: str
    #: From the project root, or absolute. `add` and `remove` take it.
    path: str
    status: SourceStatus
    memories: int
    #: Another program owns its files.
    foreign: bool
    #: One of the places that every project has. It cannot be removed.
    built_in: bool = False
    note: str = ""

    @property
    def in_use(self) -> bool:
        return self.status in ("active", "unreachable")

    @property
    def outside(self) -> bool:
        return is_absolute(self.path)

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"in_use": self.in_use, "outside": self.outside}


class Sources:
    def __init__(self, library: Library) -> None:
        self.library = library
        self.project = library.store.project
        self._lists = SourceLists(library)

    def all(self) -> list[StoreEntry]:
        """Every store: those in use, those that could be added, and those of moved projects."""
        places = self._outside()
        entries = {
            entry.path: replace(entry, note=entry.note or places.get(entry.path, ""))
            for entry in self.in_use()
        }
        others: list[tuple[str, SourceStatus, str]] = [
            (path, "available", note) for path, note in places.items()
        ]
        others += [(path, "available", "turned off") for path in self._turned_off()]
        others += [(path, "orphaned", note) for path, note in self._orphans()]
        for path, status, note in others:
            if path not in entries and (entry := self._unused(path, status, note)):
                entries[path] = entry
        if self.is_empty():
            for path, count in markdown_folders(self.project.root).items():
                source = sources_of(self.project, _literal(path))[-1]
                note = "the whole project" if path == "." else ""
                entries.setdefault(path, _entry(source, path, "available", count, note))
        return list(entries.values())

    def is_empty(self) -> bool:
        """Whether the project has no memories of its own, or only instruction files."""
        return set(self.library.catalog.label_counts("source")) <= {*LOADED_BY_AGENTS, USER_NOTES}

    @staticmethod
    def searched() -> list[str]:
        """Where memories are looked for with no set-up."""
        return searched_places()

    def suggestions(self) -> list[StoreEntry]:
        """What an empty project could use: the stores outside, and its own folders of Markdown."""
        if not self.is_empty():
            return []
        return [entry for entry in self.all() if entry.status == "available"]

    def in_use(self) -> list[StoreEntry]:
        from memtui.engine.findings.health.source_warnings import why_unreachable

        sources = find_sources(self.project, self.library.settings)
        own = [
            s
            for s in sources
            if s.name in _OWN_LABELS and os.path.isdir(self.project.absolute(s.base))
        ]
        parts = {source.base: [source] for source in own}
        for path, group in stores_in_project(self.project).items():
            if group[-1] in sources:
                parts.setdefault(path, group)
        parts |= {
            source.path: [source] for source in sources if source.kind == ImportedInstructions.name
        }
        paths = [file.path for file in self.library.catalog.files()]
        homes = (locate(sources, path) for path in paths)
        owned = Counter(home[0].path for home in homes if home)
        counts = {
            path: sum(owned[source.path] for source in group) for path, group in parts.items()
        }
        for entry in self._entries():
            path = stored_form(self.project, entry)
            group = sources_of(self.project, entry)
            if path not in parts and any(
                source.path == group[-1].path and source.expected for source in sources
            ):
                parts[path] = group
                counts[path] = sum(locate(group, held) is not None for held in paths)
        entries = []
        for path, group in parts.items():
            problem = why_unreachable(self.project, group[-1])
            status: SourceStatus = "unreachable" if problem else "active"
            source = group[-1]
            if source.expected and not (problem or counts[path]):
                problem = why_empty(self.project.absolute(source.base), source.pattern)
            is_potential = source.files or (source.store and source.store.in_specs)
            if counts[path] or source.expected or not is_potential:
                entries.append(_entry(source, path, status, counts[path], problem))
        return entries

    def warnings(self) -> "list[Finding]":
        """Find the stores that cannot be reached, and what is wrong with each store's index."""
        from memtui.engine.findings.health.source_warnings import source_warnings

        return source_warnings(self.library.catalog)

    def offer(self) -> list[StoreEntry]:
        """The stores that the user has not been asked about.

        While this is empty, no offer is due.
        """
        answered = {
            stored_form(self.project, entry.removeprefix(EXCLUSION)) for entry in self._entries()
        }
        places = self._outside().items()
        if places:
            answered.update(
                source.base for source in find_sources(self.project, self.library.settings)
            )
        if any(path not in answered for path, _ in places):
            answered.update(self.library.journal.records.strings(_OFFERED))
        entries = (
            self._unused(path, "available", note) for path, note in places if path not in answered
        )
        return [entry for entry in entries if entry]

    def dismiss_offer(self) -> None:
        """Do not offer the present ones again. A store that turns up later is offered once."""
        self._count_as_offered([entry.path for entry in self.offer()])

    def add(self, target: str | Path, progress: "Progress | None" = None) -> StoreEntry:
        """Use a store, given by its path, its name or a glob, and index it.

        One inside the project goes into `memtui.yaml`. One outside goes into the user's own config,
        for this project only.
        """
        path = self._addable(str(target))
        with self.library.journal.writing():
            self._lists.drop(path, EXCLUSION)
            if path in self._excluded():
                raise InvalidInput(
                    f"{path} stays off: `sources` in {user_config_file()} excludes it everywhere."
                )
            if not self._used(path):
                file, keys = self._lists.personal() if is_absolute(path) else self._lists.shared()
                self._lists.put(file, keys, _literal(path))
            self.library.refresh(progress=progress)
        added = self._used(path)
        assert added is not None
        return added

    def remove(self, target: str | Path) -> StoreEntry:
        """Stop using a store.

        Its files stay, and adding it again brings back its memories' ids and counts.
        """
        entry = self._pick(str(target), self.in_use())
        if entry is None:
            names = [entry.name for entry in self.in_use()]
            raise NotFound(
                f"{target} is not a source in use.{did_you_mean(str(target), names)} See `memtui "
                "sources`."
            )
        if entry.built_in:
            raise InvalidInput(
                f"{entry.path} is one of the places that every project has, "
                "so it cannot be removed."
            )
        with self.library.journal.writing():
            self._lists.drop(entry.path)
            if self._used(entry.path):  # it needs no config, or is set for every project
                self._lists.put(*self._lists.personal(), EXCLUSION + entry.path)
            self._count_as_offered([entry.path])
            self.library.refresh()
        return replace(entry, status="available")

    def _addable(self, target: str) -> str:
        if not target.strip() or not target.isprintable():
            raise InvalidInput(
                "Name a folder, a glob, or one of the stores that `memtui sources` lists."
            )
        known = self._pick(
            target,
            [entry for entry in self.all() if entry.status != "orphaned"],
            prefer_unused=True,
        )
        if known:
            return known.path
        spellings = self._spellings(target)
        bases = [
            self.project.absolute(sources_of(self.project, _literal(path))[-1].base)
            for path in spellings
        ]
        for path, base in zip(spellings, bases, strict=True):
            is_glob = "*" in path or "?" in path
            if not (base.is_dir() and (is_glob or os.path.exists(self.project.absolute(path)))):
                continue
            if base in self.project.root.parents:
                raise InvalidInput(
                    f"{base} holds the whole project. Add the folders in it one by one."
                )
            folders = Path(self.project.relative(base)).parts
            is_own = any(map(base.is_relative_to, own_folders(self.project.root)))
            if is_own or path.startswith(EXCLUSION) or not PASSED_OVER.isdisjoint(folders):
                raise InvalidInput(f"{path} is not a place where memories can be kept.")
            if is_in_worktree(self.project, Source("", self.project.relative(base))):
                raise InvalidInput(
                    f"{path} is in a git worktree, which is a project of its own. "
                    "Start memtui there."
                )
            return path
        raise InvalidInput(
            f"{target} is not a folder, a Markdown file or a store that `memtui sources` lists."
        )

    def _pick(
        self, target: str, entries: list[StoreEntry], *, prefer_unused: bool = False
    ) -> StoreEntry | None:
        for path in (*self._spellings(target), stored_form(self.project, target)):
            if entry := next((entry for entry in entries if entry.path == path), None):
                return entry
        named = [entry for entry in entries if entry.name == target]
        unused = [entry for entry in named if not entry.in_use]
        if prefer_unused and unused:
            named = unused
        if len(named) > 1:
            paths = ", ".join(entry.path for entry in named)
            raise InvalidInput(
                f"There is more than one store called {target}. Give its path: {paths}"
            )
        return named[0] if named else None

    def _spellings(self, target: str) -> list[str]:
        """The stored paths that a target may mean: from the current folder, then from the root."""
        path = expand_home(target)
        return [
            self.project.relative(real_path(place)) for place in (path, self.project.root / path)
        ]

    def _used(self, path: str) -> StoreEntry | None:
        return next((entry for entry in self.in_use() if entry.path == path), None)

    def _unused(self, path: str, status: SourceStatus, note: str) -> StoreEntry | None:
        if self.project.absolute(path) in self.project.root.parents:
            return None
        sources = self._automatic().get(path) or sources_of(self.project, _literal(path))
        if is_in_worktree(self.project, sources[-1]):
            return None
        count = len(list_files(self.project, sources).files)
        return _entry(sources[-1], path, status, count, note) if count else None

    def _outside(self) -> dict[str, str]:
        """The places outside the project that it could use, each with a note."""
        places: dict[str, str] = {
            self.project.relative(folder): note
            for folder, note in stores_outside(self.project.root).items()
        }
        if self.library.settings.project_sources:
            for entry in self.library.store.added_sources.left_behind():
                places[stored_form(self.project, entry)] = _LEFT_BEHIND
        return places

    def _orphans(self) -> Iterator[tuple[str, str]]:
        from memtui.engine.config.yaml_editor import list_in

        for root, settings in self._lists.projects().items():
            if not os.path.exists(expand_home(root)) and settings:
                entries = list_in(user_config_file(), ("projects", root, "sources"))
                paths = (path for path in map(expand_home, entries) if is_absolute(path))
                yield from (
                    (self.project.relative(path), f"was added to {root}, which is gone")
                    for path in paths
                )
        note = (
            "no folder has the path that it is named after; "
            "add it if this project was moved or renamed"
        )
        yield from ((self.project.relative(folder), note) for folder in orphaned_stores())

    def _entries(self) -> tuple[str, ...]:
        return self.library.settings.sources

    def _excluded(self) -> set[str]:
        return {
            stored_form(self.project, entry[1:])
            for entry in self._entries()
            if entry.startswith(EXCLUSION)
        }

    def _automatic(self) -> dict[str, list[Source]]:
        """The stores that are read unless they are turned off, by path."""
        for_all = user_notes(self.project)
        return stores_in_project(self.project) | {for_all.base: [for_all]}

    def _turned_off(self) -> list[str]:
        excluded = self._excluded()
        return [path for path in self._automatic() if path in excluded]

    def _count_as_offered(self, paths: list[str]) -> None:
        self.library.journal.records.add_strings(_OFFERED, paths)


def _literal(path: str) -> str:
    """The entry for a folder whose name has brackets, which would otherwise be read as a glob."""
    if "[" in path and not path.endswith("/") and not path.lower().endswith(SUFFIXES):
        return f"{path}/"
    return path


def _entry(source: Source, path: str, status: SourceStatus, memories: int, note: str) -> StoreEntry:
    label = source.store.label if source.store else _OWN_LABELS.get(source.name, "Markdown folder")
    return StoreEntry(
        source.name, label, path, status, memories, source.foreign, source.name in OWN_NAMES, note
    )
