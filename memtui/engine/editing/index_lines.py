"""Keep the lines of a store's index with the notes that move or merge."""

import posixpath
import re
from collections import defaultdict

from memtui.engine.base.formatting import shortened
from memtui.engine.base.memory import Metadata
from memtui.engine.base.text_files import split_keeping_ends
from memtui.engine.editing.relinking import Relinker
from memtui.engine.editing.tracking import is_personal, tracked_among
from memtui.engine.history.draft import Draft
from memtui.engine.index.links.spelling import escaped
from memtui.engine.markdown.links import Link, find_links, with_replacements
from memtui.engine.sources.documents import read_document
from memtui.engine.sources.memory_index import is_entry, named_items
from memtui.engine.sources.user_notes import is_user_note

_MAX_SUMMARY = 120


class IndexLines:
    """Removes and adds whole lines. A line that only needs a new target is the `Relinker`'s."""

    def __init__(self, relinker: Relinker) -> None:
        self.relinker = relinker
        self.change = relinker.change
        #: By a memory's id: the lines that were taken out of the index that it has left.
        self.taken: dict[int, str] = {}

    def take_out(self) -> None:
        """Remove the lines of the memories that leave their index. Call this before relinking."""
        leaving: dict[str, list[Draft]] = defaultdict(list)
        for draft in self.relinker.subjects.values():
            if index_path := self._index_for(draft.memory.path):
                leaving[index_path].append(draft)
        for index_path, drafts in leaving.items():
            if index := self._draft_at(index_path):
                self._take_out_of(index, drafts)
                self._rename_items(index, drafts)

    def put_in(self) -> None:
        """List each memory that has come into a store with an index. Call this after relinking."""
        arriving = {
            draft.path: draft for draft in self.relinker.subjects.values() if not draft.is_removed
        }
        new_indexes: dict[str, str] = defaultdict(str)
        for draft in arriving.values():
            index_path = self._index_for(draft.path)
            old_index = self._index_for(draft.memory.path)
            if (
                not index_path
                or index_path in (old_index, *arriving)
                or self._is_secret_from(draft, index_path)
            ):
                continue
            index = self._draft_at(index_path)
            if old_index and (lines := self.taken.get(draft.memory.id)):
                encoding = index.encoding if index else "utf-8"
                lines = with_replacements(
                    lines,
                    self.relinker.replacements(
                        read_document(lines), old_index, index_path, encoding
                    ),
                )
            else:
                lines = index_line(draft.memory, draft.path, index_path)
            if index:
                self._append(index, lines.rstrip("\r\n"), draft.path)
            else:
                new_indexes[index_path] += lines.rstrip() + "\n"
        for path, text in new_indexes.items():
            self.change.create(path, text.encode(), posixpath.basename(path))

    def list_new(self, path: str, metadata: Metadata) -> None:
        """List a new file in its store's index, if there is one, and the line would be
        read there.
        """
        index_path = self._index_for(path)
        index = self._draft_at(index_path) if index_path else None
        if index and not metadata.is_confidential:
            self._append(index, index_line(metadata, path, index.path), path)

    def _append(self, index: Draft, lines: str, path: str) -> None:
        """Add the lines that list a file, unless they would stand past the index's limit."""
        source = self.relinker.after.source_of(index.path)
        longer = read_document(index.text.removesuffix("\n") + f"\n{lines}")
        if source and source.index_rules and source.index_rules.budget_of(longer).cut_line:
            note = f"{index.path} is too long to be loaded in full, so {path} is not listed in it."
            self.change.notes.append(note)
        else:
            index.append(lines)

    def _take_out_of(self, index: Draft, drafts: list[Draft]) -> None:
        lines, entries = split_keeping_ends(index.text), self._entries(index)
        listed = set(entries)
        for draft in drafts:
            final = self.relinker.heirs.get(draft.memory.id, draft)
            numbers = entries.get(draft.memory.path)
            is_absorbed = final is not draft
            if not numbers:
                continue
            if is_absorbed and final.memory.path not in listed and not self._leaves(final, index):
                listed.add(final.memory.path)  # this line becomes the merged memory's
            elif is_absorbed or self._leaves(draft, index):
                self.taken[draft.memory.id] = "".join(lines[number] for number in numbers)
                for number in numbers:
                    lines[number] = ""
        index.text = "".join(lines)

    def _leaves(self, draft: Draft, index: Draft) -> bool:
        """Whether another index answers for it from now on, or it goes where this one must not name
        it.
        """
        own_index = self._index_for(draft.path)
        is_apart = is_personal(draft.path) or is_user_note(self.relinker.before.project, draft.path)
        return draft.moves and own_index != index.path and bool(own_index or is_apart)

    def _entries(self, index: Draft) -> dict[str, list[int]]:
        """By a memory's path, the lines that list it and no other."""
        document, folder = index.document, posixpath.dirname(index.memory.path)
        paths: dict[int, set[str]] = defaultdict(set)
        for item in named_items(document):
            paths[item.line].add(f"{folder}/{item.target}")
        for link in find_links(document):
            is_aside = link.kind == "wiki" and link.line in paths  # as in "replaced by [[other]]"
            if not is_aside and (
                link.line in paths or is_entry(document.lines[link.line], link.span[0])
            ):
                paths[link.line].add(self.relinker.before.resolve(link, index.memory.path).path)
        entries: dict[str, list[int]] = defaultdict(list)
        for number, (path, *more) in paths.items():
            if not more:
                entries[path].append(number)
        return entries

    def _rename_items(self, index: Draft, drafts: list[Draft]) -> None:
        """Rename the entries that name their file without linking to it."""
        finals: dict[str, Draft] = {
            draft.memory.path: self.relinker.heirs.get(draft.memory.id, draft) for draft in drafts
        }
        replacements = []
        for item in named_items(index.document):
            final = finals.get(f"{posixpath.dirname(index.memory.path)}/{item.target}")
            if final and not self._is_secret_from(final, index.path):
                name = posixpath.relpath(final.path, posixpath.dirname(index.path))
                replacements.append((item.line, item.span, item.label.replace(item.target, name)))
        index.text = with_replacements(index.text, replacements)

    def _is_secret_from(self, draft: Draft, index_path: str) -> bool:
        guarded = draft.memory.is_confidential or is_personal(draft.path)
        return guarded and bool(tracked_among(self.relinker.before.project, [index_path]))

    def _index_for(self, path: str) -> str | None:
        source = self.relinker.after.source_of(path)
        return source.index_path if source and source.index_path != path else None

    def _draft_at(self, path: str) -> Draft | None:
        catalog = self.change.catalog
        return next(map(self.change.draft, catalog.memories(catalog.ids_at(path))), None)


def index_line(note: Metadata, path: str, index_path: str) -> str:
    """The line that lists the note at `path` in an index."""
    target = posixpath.relpath(path, posixpath.dirname(index_path))
    target = escaped(target, Link("inline", 0, (0, 2), (1, 1), ""), "()", ascii_only=False)
    title = re.sub(r"[\[\]]", "", " ".join(note.title.split()))
    summary = _summary_of(" ".join(note.description.split()))
    entry = f"- [{title}]({target})"
    return f"{entry} — {summary}" if summary and summary != title else entry


def _summary_of(description: str) -> str:
    """As many whole clauses as fit on an index's line. If the first is too long, it is cut."""
    if len(description) <= _MAX_SUMMARY:
        return description
    ends = [end.start() for end in re.finditer(r"[.;] | — ", description[:_MAX_SUMMARY])]
    return description[: ends[-1]] if ends else shortened(description, _MAX_SUMMARY)
