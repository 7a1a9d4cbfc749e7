"""Give memories, or whole folders of them, another place or name."""

import os
import posixpath
import re
from collections.abc import Iterable
from functools import cache, cached_property, partial

from memtui.engine.base.errors import Conflict, InvalidInput, NotFound
from memtui.engine.base.memory import Memory
from memtui.engine.base.paths import (
    absolute_path,
    as_stored,
    expand_home,
    folded_name,
    is_absolute,
    with_slashes,
)
from memtui.engine.base.project import Project
from memtui.engine.base.text_files import split_keeping_ends
from memtui.engine.editing.editor import Target
from memtui.engine.editing.index_lines import IndexLines
from memtui.engine.editing.relinking import Relinker
from memtui.engine.editing.tracking import is_personal, tracked_among
from memtui.engine.history.change import Change
from memtui.engine.history.draft import Draft
from memtui.engine.history.write_targets import with_moved_imports
from memtui.engine.markdown.dates import split_dated_name
from memtui.engine.markdown.link_labels import without_suffix
from memtui.engine.sources.discovery import as_listed
from memtui.engine.sources.project_sources import find_sources, is_place_for_memory
from memtui.engine.sources.source import OWN_NAMES, Source, SpecsSource, locate

_MAX_NAME_BYTES = 200
# A wiki link cannot hold the first five, and Windows allows none of the rest in a name.
_NOT_IN_A_NAME = re.compile(r"""[\[\]#^|/\\:*?"<>]""")


class Mover:
    """Adds moves to a change. Call `finish` after the last."""

    def __init__(self, change: Change) -> None:
        self.change = change
        self.catalog = change.catalog
        self.project = self.catalog.store.project
        self.sources = find_sources(self.project, self.catalog.store.settings)
        self.folders: dict[str, str] = {}
        #: The folders that only change their case, on a disk that takes both names for one.
        self._respelled: dict[str, str] = {}
        self._placed: dict[int, Draft] = {}

    @property
    def placed(self) -> list[Draft]:
        """The memories that were named, also those that are at their place already."""
        return list(self._placed.values())

    def move(self, target: Target, folder: str) -> None:
        """Move a memory, or a folder with all that is below it, as `mv` does."""
        folders = self._folders_named(target)
        for old in folders:
            directory = self._as_listed(self._directory(folder, self._source_at(old)))
            self._move_folder(old, f"{directory}/{posixpath.basename(old)}")
        if not folders:
            memory = self._single(target)
            directory = self._directory(folder, self._source_at(posixpath.dirname(memory.path)))
            self._place(memory, directory, posixpath.basename(memory.path))

    def rename(self, target: Target, name: str) -> None:
        """Rename a file or folder.

        A date at the start stays, unless `name` has a suffix or a date of its own.
        """
        name = checked_name(name)
        folders = self._folders_named(target)
        for old in folders:
            self._move_folder(old, posixpath.join(posixpath.dirname(old), name))
        if folders:
            return
        memory = self._single(target)
        stem, suffix = posixpath.splitext(posixpath.basename(memory.path))
        if without_suffix(name) == name and not name.endswith(suffix):
            date, rest = split_dated_name(stem)
            if date and not split_dated_name(name)[0]:
                prefix = stem.removesuffix(rest)
                name = f"{prefix}-{name}" if prefix[-1:].isdigit() else prefix + name
            name += suffix
        draft = self._place(memory, posixpath.dirname(memory.path), name)
        _rename_in_frontmatter(draft, stem, posixpath.splitext(name)[0])
        if not split_dated_name(name)[0]:
            draft.keep_date()

    def finish(self) -> None:
        """Check the new places, and make links and index lines follow."""
        moving = [draft for draft in self.placed if draft.moves]
        self._check_collisions(moving)
        self._check_privacy(moving)
        relinker = Relinker(self.change, self.placed)
        relinker.folders = self.folders
        index_lines = IndexLines(relinker)
        index_lines.take_out()
        relinker.relink_all()
        index_lines.put_in()

    def members_of(self, target: Target) -> list[Memory]:
        return [
            memory for folder in self._folders_named(target) for memory in self._members(folder)
        ]

    def _folders_named(self, target: Target) -> list[str]:
        """The folders of memories that this names: by its path, or as memtui shows it, which may be
        several.
        """
        if (
            not isinstance(target, str)
            or self.catalog.ids_at(target)
            or _is_id(target)
            or not target.strip("/ ")
        ):
            return []
        typed = stored_path(self.project, target)
        shown = (self._directory(target, source, checked=False) for source in self.sources)
        for spelled in ([typed], shown):
            folders = dict.fromkeys(map(self._as_listed, spelled))
            if found := [
                folder for folder in folders if self._is_folder(folder) and self._members(folder)
            ]:
                return found
        return []

    @cached_property
    def _memories(self) -> list[Memory]:
        return self.catalog.memories()

    def _members(self, folder: str) -> list[Memory]:
        """The memories below a folder, without instruction files, which change only when they are
        named.
        """
        return [
            m for m in self._memories if m.path.startswith(folder + "/") and not m.is_instructions
        ]

    def _as_listed(self, path: str) -> str:
        return as_listed(self.project, self.sources, path)

    def _as_wanted(self, folder: str) -> str:
        """A folder as it is listed once this change is made."""
        listed = self._as_listed(folder)
        for old, new in self._respelled.items():
            if f"{listed}/".startswith(f"{old}/"):
                return new + listed[len(old) :]
        return listed

    def _is_folder(self, path: str) -> bool:
        return self.project.absolute(path).is_dir()

    def _single(self, target: Target) -> Memory:
        memory = (
            target if isinstance(target, Memory) else self.catalog.get(target, follow_links=False)
        )
        check_not_index(self.sources, memory)
        return memory

    def _move_folder(self, old: str, new: str) -> None:
        if new.startswith(old + "/"):
            raise InvalidInput(f"{old} cannot be moved into itself.")
        is_respelled = new != old and self._as_listed(new) == old
        if is_respelled:
            self._respelled[old] = new
        new = self._as_wanted(new)
        members = self._members(old)
        for memory in members:
            self._place(memory, new, memory.path[len(old) + 1 :])
        paths = {memory.path for memory in members}
        for folder, below, names in os.walk(self.project.absolute(old), topdown=False):
            stored = self.project.relative(folder)
            if all(
                f"{stored}/{name}" in paths or f"{stored}/{name}" in self.folders
                for name in (*names, *below)
            ):
                self.folders[stored] = new + stored[len(old) :]
        if is_respelled and old not in self.folders:
            raise Conflict(
                f"{old} also holds files that are not memories, and this disk cannot have {new} "
                "beside it. Move those out first."
            )
        if old not in self.folders:
            self.change.notes.append(
                f"{old} also holds files that are not memories. They stay where they are."
            )

    def _place(self, memory: Memory, directory: str, below: str) -> Draft:
        """Give a memory its new path.

        Below `specs/`, a folder keeps its memories in a `memory/` of its own.
        """
        folder, name = posixpath.split(self.project.relative(f"{directory}/{below}"))
        folder = self._as_wanted(folder)  # links to `ops/` for `Ops/` would break in a clone
        whole = posixpath.join(folder, name)
        sources = with_moved_imports(self.project, self.sources, [(memory.path, whole)])
        for path in (whole, f"{folder}/memory/{name}"):
            if is_place_for_memory(self.project, sources, path):
                draft = self.change.draft(memory)
                draft.path = as_stored(path)
                self._placed[memory.id] = draft
                return draft
        raise InvalidInput(
            f"No source reads {whole}, so it would stop being a memory. See `memtui sources`."
        )

    def _directory(self, folder: str, home: Source, *, checked: bool = True) -> str:
        """The stored path for a path into a source, or for a folder as memtui shows it, by default
        in `home`.
        """
        typed = stored_path(self.project, folder)
        name = with_slashes(folder).strip().strip("/")
        is_path = is_absolute(folder) or folder.startswith(("~", "."))
        if checked and not is_path:
            for part in name.split("/"):
                checked_name(part)
        if is_path or any(
            source.base != "." and source.below(typed + "/x") for source in self.sources
        ):
            return typed
        for source in (home, *self.sources):
            heading = source.heading or source.name
            if source.name not in OWN_NAMES and (name + "/").startswith(heading + "/"):
                return self.project.relative(source.base + name[len(heading) :])
        return self.project.relative(f"{home.base}/{name}")

    def _source_at(self, folder: str) -> Source:
        holders = (
            source for source in self.sources if source.below(f"{folder}/x".removeprefix("./"))
        )
        return max(
            holders, key=lambda source: len(source.base), default=SpecsSource("specs", "specs")
        )

    def _check_collisions(self, moving: list[Draft]) -> None:
        """Refuse a name that is taken, also in another case: on macOS and Windows a clone would
        lose one file.
        """
        present = cache(partial(_names_in, self.project))
        for draft in moving:
            folder, name = posixpath.split(draft.path)
            holder = present(folder).get(folded_name(name))
            if holder and self._as_listed(holder) != draft.memory.path:
                raise Conflict(
                    f"{draft.memory.path} cannot become {draft.path}: {holder} has that name."
                )
            # A disk that tells case apart may have both spellings.
            is_there = os.path.lexists(self.project.absolute(draft.path))
            if is_there and self._as_listed(draft.path) != draft.memory.path:
                raise Conflict(f"{draft.memory.path} cannot become {draft.path}, which exists.")
            present(folder)[folded_name(name)] = draft.path

    def _check_privacy(self, moving: list[Draft]) -> None:
        tracked = tracked_among(
            self.project, [path for draft in moving for path in (draft.memory.path, draft.path)]
        )
        for draft in moving:
            if draft.path in tracked and is_kept_out(draft.memory, tracked):
                kind = draft.memory.sensitivity if draft.memory.is_confidential else "local"
                cure = (
                    " `memtui promote` shares a captured memory."
                    if draft.memory.source == kind
                    else ""
                )
                raise InvalidInput(
                    f"Memory {draft.memory.id} is {kind}, "
                    f"so it cannot go to a tracked folder.{cure}"
                )


def stored_path(project: Project, typed: str) -> str:
    """The stored form of a typed path, which counts from the root unless it starts with `./` or
    `../`.
    """
    is_from_here = with_slashes(typed).startswith(("./", "../")) or typed in (".", "..")
    return project.relative(absolute_path(typed) if is_from_here else expand_home(typed.strip()))


def holder_of_name(project: Project, path: str) -> str | None:
    """The file that has this path, or would on a disk that ignores case."""
    folder, name = posixpath.split(path)
    return _names_in(project, folder).get(folded_name(name))


def _names_in(project: Project, folder: str) -> dict[str, str]:
    """The paths in a folder, by the names that count as equal on macOS and Windows."""
    names = os.listdir(project.absolute(folder)) if project.absolute(folder).is_dir() else []
    return {folded_name(name): posixpath.join(folder, name) for name in names}


def is_kept_out(memory: Memory, tracked: Iterable[str]) -> bool:
    """Whether git does not have it, and is not meant to: it is private, local, or ignored in this
    project.
    """
    outside = is_absolute(memory.path)
    return memory.path not in tracked and (
        memory.is_confidential or is_personal(memory.path) or not outside
    )


def check_not_index(sources: list[Source], memory: Memory) -> None:
    found = locate(sources, memory.path)
    if found is None:
        raise NotFound(f"No source reads {memory.path} any more.")
    if found[0].index_path == memory.path:
        raise InvalidInput(
            f"{memory.path} is the index of its store, and agents look for it just there."
        )


def _is_id(text: str) -> bool:
    """Whether it is a memory's id. `012` is a folder's name."""
    return re.fullmatch(r"#?[1-9]\d*", text) is not None


def checked_name(name: str) -> str:
    name = name.strip()
    if sign := _NOT_IN_A_NAME.search(name):
        cure = " To change the folder, use move." if sign[0] == "/" else ""
        raise InvalidInput(f"A name cannot hold {sign[0]}, as {name!r} does.{cure}")
    if (
        not name
        or not name.isprintable()
        or name[0] in ".~"
        or len(name.encode()) > _MAX_NAME_BYTES
    ):
        raise InvalidInput(
            f"{name!r} cannot be a name: use up to {_MAX_NAME_BYTES} bytes, and no . "
            "or ~ at the start."
        )
    return name


def _rename_in_frontmatter(draft: Draft, old: str, new: str) -> None:
    """Rename a `name` that repeats the file's name, since wiki links go by it."""
    block = draft.document.frontmatter
    if block is None:
        return
    lines = split_keeping_ends(draft.text)
    spelling = "[-_]".join(map(re.escape, re.split("[-_]", old)))
    for number in range(block.opening, block.closing):
        if match := re.fullmatch(rf"""(name:\s*)(["']?){spelling}\2(\s*)""", lines[number]):
            quote = match[2] if re.fullmatch(r"\w[\w .-]*", new) else '"'
            lines[number] = match[1] + quote + new + quote + match[3]
    draft.text = "".join(lines)
