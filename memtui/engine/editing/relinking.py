"""Keep every working link, and every path to a note, working while memories move, merge or lose
lines.
"""

import posixpath
from collections import defaultdict
from collections.abc import Callable, Container, Iterator
from functools import cached_property
from pathlib import PurePosixPath
from typing import NamedTuple

from memtui.engine.base.errors import InvalidInput
from memtui.engine.base.words import fold
from memtui.engine.editing.tracking import is_personal, tracked_among
from memtui.engine.history.change import Change
from memtui.engine.history.draft import Draft
from memtui.engine.index.links.graph import Links
from memtui.engine.index.links.resolver import Destination, Named, Resolver
from memtui.engine.index.links.spelling import escaped, target_for
from memtui.engine.markdown.citations import citations_in
from memtui.engine.markdown.document import Document
from memtui.engine.markdown.link_labels import name_key, name_labels, without_suffix
from memtui.engine.markdown.links import Link, Span, with_replacements
from memtui.engine.markdown.metadata import read_metadata
from memtui.engine.sources.links import all_links
from memtui.engine.sources.user_notes import is_user_note

#: Takes an anchor that worked, and gives the one that leads to the same place afterwards.
AnchorMap = Callable[[str], str]

_NO_ID = 0


class MovedText(NamedTuple):
    """A part of a memory that goes into another file."""

    #: Whether an anchor of the memory leads into that part.
    holds: Callable[[str], bool]
    path: str
    is_confidential: bool
    anchors: AnchorMap


class _Place(NamedTuple):
    """Where a link must lead afterwards."""

    path: str
    anchor: str
    #: Whether its name must stay out of tracked files.
    is_guarded: bool = False


class Relinker:
    """Rewrites the links to and in some drafts, the subjects, once these have their new paths and
    names.

    `heirs` gives, by id, the draft that absorbs a memory.
    """

    def __init__(
        self, change: Change, subjects: list[Draft], heirs: dict[int, Draft] | None = None
    ) -> None:
        self.change = change
        self.links = Links(change.catalog)
        self.subjects = {draft.memory.id: draft for draft in subjects}
        self.heirs = heirs or {}
        self.anchors: dict[int, AnchorMap] = {}
        #: The folders that move whole, from their old stored path to the new.
        self.folders: dict[str, str] = {}
        self._parts: dict[int, MovedText] = {}
        self._old_paths = {draft.memory.path for draft in self.subjects.values()}
        self._new_paths: set[str] = set()
        self._new_names: dict[str, list[Named]] = defaultdict(list)
        for key, draft in self.subjects.items():
            if key not in self.heirs:
                self._add_file(key, draft.path, draft.document)
        self.before = self.links.resolver()
        self.after = Resolver(
            self.before.project, self.before.sources, self._named_after, self._exists_after
        )

    def split(self, memory_id: int, part: MovedText, new_file: Document | None) -> None:
        """Have the links into a part of a subject follow it.

        `new_file` is its new home, unless that exists.
        """
        self._parts[memory_id] = part
        if new_file:
            self._add_file(_NO_ID, part.path, new_file)

    def _add_file(self, memory_id: int, path: str, document: Document) -> None:
        self._new_paths.update((path, *map(str, PurePosixPath(path).parents)))
        for kind, name in name_labels(document, path, read_metadata(document, path, 0)[0].title):
            self._new_names[name].append(Named(memory_id, path, kind))

    @cached_property
    def others(self) -> list[Draft]:
        """The other memories that link to or cite a subject, or use a name that a subject is about
        to take.
        """
        names = {
            name for key in self.subjects for name in self.links.names_of(key)
        } | self._new_names.keys()
        # No name: it ends in a slash.
        names |= {name for folder in self.folders for name in (name_key(folder), "")}
        ids = {row[0] for row in self.links.links_naming(names)}
        for ending in {ending for path in self._vacated for ending in self._endings(path)}:
            ids |= self.change.catalog.labelled("cites", ending)
        # The index does not know the text that an earlier merge of this change has brought into a
        # file.
        ids.update(draft.memory.id for draft in self.change.drafts if draft.parents)
        if not any(draft.memory.is_user_note for draft in self.subjects.values()):
            # In another project, their links mean other notes.
            ids -= self.change.catalog.user_note_ids()
        drafts = map(
            self.change.draft, self.change.catalog.memories(sorted(ids - self.subjects.keys()))
        )
        return [draft for draft in drafts if not draft.is_removed]

    @cached_property
    def _vacated(self) -> set[str]:
        leaving = (
            draft for key, draft in self.subjects.items() if draft.moves or key in self.heirs
        )
        return {*self.folders, *(draft.memory.path for draft in leaving)}

    def _endings(self, path: str) -> Iterator[str]:
        """The forms in which the index may have a citation of this path."""
        parts = fold(self.before.project.absolute(path).as_posix()).split("/")
        for start in range(len(parts)):
            yield from (opening + "/".join(parts[start:]) for opening in ("", "/", "~/"))

    def relink_all(self) -> None:
        for draft in (*self.subjects.values(), *self.others):
            if not draft.is_removed:
                draft.text = self.relinked(draft)

    def relinked(self, draft: Draft) -> str:
        """The draft's text with its links as they must be written afterwards.

        No line is added or removed.
        """
        holder = self.heirs.get(draft.memory.id, draft)
        replacements = self.replacements(
            draft.document, draft.memory.path, holder.path, holder.encoding
        )
        return with_replacements(draft.text, replacements)

    def replacements(
        self,
        document: Document,
        old_origin: str,
        origin: str,
        encoding: str,
        skipped: Container[int] = (),
    ) -> Iterator[tuple[int, Span, str]]:
        """What to write for the links of a text that was in the file `old_origin`, and will be in
        `origin`.
        """
        links = all_links(document)
        if self._vacated or origin != old_origin:
            yield from self._followed_paths(document, links, old_origin, origin)
        for link in links:
            to = self.before.resolve(link, old_origin)
            if link.kind == "reference" or link.line in skipped or not to.path:
                continue
            place = self._place_of(to, link.anchor)
            if target := self._new_target(link, to, place, origin):
                line = document.lines[link.line]
                yield (
                    link.line,
                    link.target_span,
                    escaped(target, link, line, ascii_only=not encoding.startswith("utf")),
                )
            if place.anchor != link.anchor:
                yield link.line, (link.target_span[1], link.anchor_end), f"#{place.anchor}"

    def _followed_paths(
        self, document: Document, links: list[Link], old_origin: str, origin: str
    ) -> Iterator[tuple[int, Span, str]]:
        """New text for plain paths, which an agent follows like links."""
        taken: dict[int, list[Span]] = defaultdict(list)
        for link in links:
            taken[link.line].append(link.span)
        for cited in citations_in(document, names=False):
            span, line = (cited.start, cited.end), document.lines[cited.line]
            in_link = any(
                start < cited.end and cited.start < end for start, end in taken[cited.line]
            )
            is_example = cited.setting == "block" or line.endswith(("](", "[["), 0, cited.start)
            if cited.kind != "path" or in_link or is_example:
                continue
            link = Link("inline", cited.line, span, span, cited.text.replace("\\ ", " "))
            to = self.before.resolve(link, old_origin)
            place = self._place_of(to, "")
            is_affected = to.path in self._vacated or (to.path and cited.text.startswith("../"))
            if "/" not in cited.text.strip("/"):
                is_affected = is_affected and self._is_renamed_neighbour(link.target, to, place)
            if is_affected and (target := self._new_target(link, to, place, origin)):
                is_escaped = "\\ " in cited.text or line.endswith("@", 0, cited.start)
                yield cited.line, span, target.replace(" ", "\\ ") if is_escaped else target

    def _is_renamed_neighbour(self, name: str, to: Destination, place: _Place) -> bool:
        """Whether a bare file name surely means a memory that is renamed: one beside the note, and
        not at the root.
        """
        if to.id not in self.subjects or to.base != "note" or self.before.exists(name):
            return False
        return posixpath.basename(place.path) != name

    def _place_of(self, to: Destination, anchor: str) -> _Place:
        if to.id not in self.subjects:
            return _Place(self.folders.get(to.path, to.path), anchor)
        part = self._parts.get(to.id)
        if part and part.holds(anchor):
            return _Place(
                part.path, part.anchors(anchor), part.is_confidential or is_personal(part.path)
            )
        if anchor and to.id in self.anchors:
            anchor = self.anchors[to.id](anchor)
        final = self.heirs.get(to.id, self.subjects[to.id])
        return _Place(final.path, anchor, final.memory.is_confidential or is_personal(final.path))

    def _new_target(self, link: Link, to: Destination, place: _Place, origin: str) -> str | None:
        """What to write as the link's target. None if it can stay as it is."""
        if self._leaves_project(origin, to, place):
            note = (
                f"{origin} links to {to.path}. That link stays as it is, "
                "and others cannot follow it."
            )
            if note not in self.change.notes:
                self.change.notes.append(note)
            return None
        written = link.target
        if not written:
            if place.path == origin:
                return None
            link, to = _with_file_named(link, to)
        now = self.after.resolve(link, origin)
        # A link to a file's old name may still reach it by its title, but other programs know only
        # the name.
        is_renamed = name_key(to.path) != name_key(place.path)
        names_old_file = is_renamed and name_key(link.target) == name_key(to.path)
        if (now.path, now.base) == (place.path, to.base) and not names_old_file:
            target: str | None = link.target
        else:
            target = target_for(self.after, link, to.base, origin, place.path)
        if target is None:
            raise InvalidInput(f"The link to {link.target} in {origin} could not be kept working.")
        if target == written:
            return None
        self._check_privacy(origin, to, place)
        return target

    def _leaves_project(self, origin: str, to: Destination, place: _Place) -> bool:
        """Whether following would write the path of the user's folder into a project's file."""
        project = self.before.project
        if place.path == to.path or is_user_note(project, origin):
            return False
        return is_user_note(project, place.path) and not is_user_note(project, to.path)

    def _check_privacy(self, origin: str, to: Destination, place: _Place) -> None:
        if not place.is_guarded:
            return
        tracked = tracked_among(self.before.project, [origin, place.path])
        is_known_name = place.path in tracked and posixpath.basename(
            place.path
        ) == posixpath.basename(to.path)
        if origin in tracked and not is_known_name:
            raise InvalidInput(
                f"{origin} links to {to.path}. Following would write the name of a private or local memory "
                "into a tracked file, so nothing was changed. Remove that link first."
            )

    def _named_after(self, key: str) -> list[Named]:
        staying = (entry for entry in self.before.named(key) if entry.id not in self.subjects)
        return [*staying, *self._new_names.get(key, ())]

    def _exists_after(self, path: str) -> bool:
        gone = path in self._old_paths or path in self.folders
        return path in self._new_paths or (not gone and self.before.exists(path))


def _with_file_named(link: Link, to: Destination) -> tuple[Link, Destination]:
    """A link within a note, as it would be written with the note's name."""
    name = posixpath.basename(to.path)
    if link.kind == "wiki":
        return link._replace(target=without_suffix(name)), to._replace(base="name")
    return link._replace(target=name), to
