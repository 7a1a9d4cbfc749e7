"""Read what there is to check in a note: citations, dead links, and what an index leaves out."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from functools import cached_property, lru_cache

from memtui.engine.base.errors import NotFound, UnreadableFile
from memtui.engine.base.memory import Memory
from memtui.engine.base.paths import join_path, normal_path
from memtui.engine.base.text_files import decode
from memtui.engine.findings.code import grounds
from memtui.engine.findings.code.note import DeadLink, Note
from memtui.engine.findings.code.scripts import cited_script
from memtui.engine.index.links.anchors import anchor_line
from memtui.engine.index.links.graph import Links
from memtui.engine.index.links.resolver import Destination
from memtui.engine.markdown.citations import Citation, citation_of, count_passed_over
from memtui.engine.markdown.document import Document
from memtui.engine.markdown.link_labels import name_key, whole_name_key
from memtui.engine.markdown.links import Link
from memtui.engine.markdown.trees import tree_entries
from memtui.engine.sources.documents import read_document
from memtui.engine.sources.links import all_links
from memtui.engine.sources.memory_index import is_entry, named_items, only_lists
from memtui.engine.sources.other_programs import LINK_FORMS
from memtui.engine.sources.source import SUFFIXES, Source, is_local, locate
from memtui.engine.storage.catalog import Catalog

_TARGET_END = re.compile(r"""[)\]>|\\]|\s*["']""")
_PROJECT_DOCUMENT = re.compile(r"[A-Z_-]+(?:\.local)?\.md")
# Line numbers, or a browser's link to some words.
_NO_HEADING = re.compile(r"L\d[\dL-]*|:~:.*")


class NoteReader:
    """Makes notes of memories.

    `staged` has, by stored path, the content to read in place of a file's, or None for no file.
    """

    def __init__(
        self, catalog: Catalog, staged: Mapping[str, bytes | None], disk: grounds.Disk
    ) -> None:
        self.catalog = catalog
        self.staged = staged
        self.project = catalog.store.project
        self.disk = disk
        self._root = self.project.root.as_posix()
        self.resolver = Links(catalog).resolver(self._exists)
        self._document_of = lru_cache(maxsize=256)(self._document_with_id)

    def read(self, memory: Memory) -> Note:
        source = self.resolver.source_of(memory.path)
        is_index = source is not None and source.index_path == memory.path
        document = self._read_document(memory) or read_document("")
        note = Note(memory, document)
        links = [link for link in all_links(document) if not document.is_template(link.line)]
        taken: dict[int, list[tuple[int, int]]] = {}
        for link in links:
            is_dead = link.kind != "reference" and self._read_link(note, link, is_index=is_index)
            # The label of a link that works, or leads elsewhere, is only a label.
            taken.setdefault(link.line, []).append(link.target_span if is_dead else link.span)
        if source and is_index:
            for entry in self._read_index(note, source, document, links):
                taken.setdefault(entry.line, []).append((entry.start, entry.end))
        for entry in tree_entries(document):
            taken.setdefault(entry.line, []).append((entry.start, entry.end))
            note.citations.append(entry)
        for citation in note.written_citations:
            is_taken = any(
                start <= citation.start < end for start, end in taken.get(citation.line, ())
            )
            is_other_program = citation.kind == "command" and not cited_script(citation.target)
            if not (is_taken or is_other_program or citation.setting == "link"):
                note.citations.append(citation)
        if passed_over := count_passed_over(document):
            note.unchecked["too-long"] = passed_over
        return note

    def _read_link(self, note: Note, link: Link, *, is_index: bool) -> bool:
        """Record a link that does not work, and say whether it was one."""
        to = self.resolver.resolve(link, note.memory.path)
        if link.target and not link.external:
            note.grounds.update(self._grounds_of(link, to, note.memory.path))
        if to.state == "external" or not link.target:
            return False
        if to.state == "memory" and self.staged.get(to.path, b"") is None:
            to = Destination("dead", meant=to.path, required=bool(link.form) and not link.doubtful)
        elif to.state == "dead" and self.staged.get(
            to.meant or self._note_path(link.target, note.memory.path)
        ):
            return False
        line = note.document.lines[link.line]
        start, citation = link.target_span[0], citation_of(link, line)
        if to.state == "memory" and link.anchor and self._lacks_anchor(to, link.anchor):
            written = _TARGET_END.split(line[start : link.span[1]])[0]
            whole = citation._replace(text=written, end=start + len(written))
            note.dead_links.append(DeadLink(whole, "anchor", place=(to.path, link.anchor)))
            return False
        if to.state != "dead":
            note.confirmed.append(citation)
            return False
        lists_only = is_index and only_lists(line, link.span)
        if link.kind == "wiki":
            note.dead_links.append(DeadLink(citation, "wiki", is_entry=lists_only))
        elif to.required:
            note.dead_links.append(DeadLink(citation, "path", to.meant))
        elif not link.form and (target := self._note_path(link.target, note.memory.path)):
            namesake = self._namesake(to, note.memory)
            note.dead_links.append(
                DeadLink(citation, "path", target, is_entry=lists_only, namesake=namesake)
            )
        else:
            note.citations.append(citation)
        return True

    def _grounds_of(self, link: Link, to: Destination, origin: str) -> Iterator[str]:
        works = to.state not in ("dead", "external") and to.base != "name"
        if link.anchor or not works:
            yield grounds.path(link.target)  # a new file may take it over, and lack the anchor
        elif link.form or to.base == "disk":
            yield grounds.stays(link.target)
        else:
            place = join_path(self.resolver.folder_for(to.base, origin), link.target.lstrip("/"))
            yield grounds.stays_at(normal_path(join_path(self._root, place)))
        if to.id:
            yield grounds.note(to.id)
        if works and (to.id or not link.anchor):
            return
        # Its first folder may tell a link to a note from one to code.
        yield grounds.path(link.target.lstrip("/").partition("/")[0])
        if link.form:
            yield from map(grounds.path, LINK_FORMS[link.form].folders(origin))
        for key in {name_key(link.target), whole_name_key(link.target.lstrip("/"))}:
            yield grounds.note_name(key)
            if not to.id:
                yield from (grounds.note(rival.id) for rival in self.resolver.named(key))

    def _look(self, stored: str) -> str:
        return self.disk.look(join_path(self._root, stored))

    def _exists(self, stored: str) -> bool:
        return bool(self._look(stored))

    def _namesake(self, to: Destination, holder: Memory) -> str:
        others = self.catalog.memories(to.candidates) if len(to.candidates) == 1 else []
        for other in others:
            is_near = self.resolver.source_of(other.path) == self.resolver.source_of(holder.path)
            if is_near and other.id != holder.id and _may_be_listed(other):
                return other.path
        return ""

    def _lacks_anchor(self, to: Destination, anchor: str) -> bool:
        document = self._document_of(to.id) if to.id and not _NO_HEADING.fullmatch(anchor) else None
        return document is not None and anchor_line(document, anchor) is None

    def _note_path(self, target: str, origin: str) -> str:
        """The stored path that a link names, if a note could be there."""
        if not target.lower().endswith(SUFFIXES) or re.search(
            r"[{}<>*$]|\.\.\.|\bpath/to/", target
        ):
            return ""
        beside = self.project.relative(posixpath.join(posixpath.dirname(origin), target))
        from_root = self.project.relative(target.lstrip("/"))
        if locate(self.resolver.sources, from_root) and "/" in target:
            return from_root
        # `docs/setup.md` in a note is more likely counted from the root, where a folder of that
        # name is.
        first = target.lstrip("/").partition("/")[0]
        is_in_code = (
            "/" in target and first not in (".", "..") and self._look(first).startswith("/")
        )
        return beside if locate(self.resolver.sources, beside) and not is_in_code else ""

    def _read_index(
        self, note: Note, source: Source, document: Document, links: list[Link]
    ) -> Iterator[Citation]:
        """Record what an index lacks or wrongly lists, and give its entries that are no link."""
        note.grounds.add(grounds.SAME_NOTES)
        for item in named_items(document):
            line, path = document.lines[item.line], f"{source.base}/{item.target}"
            start = line.index(item.target, item.span[0])
            entry = Citation(
                "path", item.target, item.target, item.line, start, start + len(item.target), "link"
            )
            note.grounds.add(grounds.path(item.target))
            if not self.resolver.exists(path):
                if _PROJECT_DOCUMENT.fullmatch(item.target) or self.resolver.exists(item.target):
                    continue  # a remark about one of the project's files
                note.dead_links.append(DeadLink(entry, "path", path, is_entry=True))
            yield entry
        others = [
            other
            for other in self.catalog.memories(self._ids_by_source.get(source, []))
            if other.id != note.memory.id
            and _may_be_listed(other)
            and self.staged.get(other.path, b"") is not None
            and not other.archived
        ]
        listed = {self.resolver.resolve(link, note.memory.path).path for link in links}
        names = re.findall(r"(?<![\w./-])[\w./-]{1,250}\.md\b", document.text)
        listed.update(f"{source.base}/{posixpath.normpath(name)}" for name in names)
        unlisted = self._not_reached(others, listed)
        note.unlisted = [other.path for other in unlisted]
        note.without_room = _without_room(note, source, unlisted)

    def _not_reached(self, notes: list[Memory], listed: set[str]) -> list[Memory]:
        """The notes that are not listed, nor have an entry in one that is.

        A part of an index that has moved to a topic file still lists its notes.
        """
        waiting = {note.path: note for note in notes}
        while reached := [waiting.pop(path) for path in waiting.keys() & listed]:
            if waiting:
                listed = {path for topic in reached for path in self._entries_in(topic)}
        return list(waiting.values())

    def _entries_in(self, topic: Memory) -> Iterator[str]:
        document = self._document_of(topic.id)
        if document is None:
            return
        for item in named_items(document):
            yield posixpath.join(posixpath.dirname(topic.path), item.target)
        for link in all_links(document):
            if link.kind == "inline" and is_entry(document.lines[link.line], link.span[0]):
                yield self.resolver.resolve(link, topic.path).path

    @cached_property
    def _ids_by_source(self) -> dict[Source | None, list[int]]:
        ids: dict[Source | None, list[int]] = {}
        for file in self.catalog.files():
            ids.setdefault(self.resolver.source_of(file.path), []).append(file.id)
        return ids

    def _document_with_id(self, memory_id: int) -> Document | None:
        return next(map(self._read_document, self.catalog.memories([memory_id])), None)

    def _read_document(self, memory: Memory) -> Document | None:
        try:
            if memory.path in self.staged:
                return read_document(decode(self.staged[memory.path] or b"", memory.encoding).text)
            return read_document(self.catalog.read_text(memory))
        except (NotFound, UnreadableFile):  # it went during the check
            return None


def _without_room(index: Note, source: Source, unlisted: list[Memory]) -> list[str]:
    """The paths of the notes whose lines would not be loaded, if all were added to the index."""
    if not (unlisted and source.index_rules):
        return []
    from memtui.engine.editing.index_lines import index_line  # it brings the journal with it

    added = [index_line(note, note.path, index.memory.path) for note in unlisted]
    longer = read_document("\n".join([index.document.text.removesuffix("\n"), *added]))
    cut_line = source.index_rules.budget_of(longer).cut_line
    if cut_line is None:
        return []
    past_cut = len(longer.lines) - cut_line + 1
    return [note.path for note in unlisted[-past_cut:]]


def _may_be_listed(memory: Memory) -> bool:
    """Whether its name may stand in another file, which others read."""
    return not (memory.is_confidential or memory.scope or memory.user or is_local(memory.path))
