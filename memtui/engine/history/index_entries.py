"""Take a note's line out of its store's index when the note goes, and put it back when
it returns.
"""

from collections.abc import Callable, Iterator, Sequence, Set
from difflib import SequenceMatcher
from pathlib import Path

from memtui.engine.base.errors import InvalidInput
from memtui.engine.base.text_files import split_keeping_ends
from memtui.engine.history.change import Change
from memtui.engine.history.draft import Draft
from memtui.engine.history.journal import Journal
from memtui.engine.sources.memory_index import links_in, without_entries
from memtui.engine.sources.project_sources import find_sources


def unlist(journal: Journal, change: Change, paths: list[str]) -> None:
    """Have a change take these files' lines out of each index that it does not write whole."""
    for index, folder, topics in _indexes(journal, change, paths):
        index.text = without_entries(index.text, folder, topics)


def relist(
    journal: Journal, change: Change, paths: Sequence[str], earlier: Callable[[str], str]
) -> None:
    """Have a change put these files' lines back into each index.

    `earlier` takes the path of an index, and gives its text from before these files went. An index
    that cannot take the lines without losing a byte stays as it is.
    """
    for index, folder, topics in _indexes(journal, change, paths):
        text = index.text
        index.text = _with_entries(
            text, index.original.newline, earlier(index.path), folder, topics
        )
        try:
            index.content()
        except InvalidInput:
            index.text = text


def _indexes(
    journal: Journal, change: Change, paths: Sequence[str]
) -> Iterator[tuple[Draft, Path, set[str]]]:
    """Each index that answers for some of these paths, its folder, and the paths from there."""
    catalog, project = journal.catalog, journal.store.project
    for source in find_sources(project, journal.store.settings):
        path = source.index_path
        topics = set(filter(None, map(source.below, paths)))
        if path and topics and all(write.path != path for write in change.writes):
            journal.refresh([path])
            for index in map(change.draft, catalog.memories(catalog.ids_at(path))):
                if not index.is_removed:
                    yield index, project.absolute(source.base), topics


def _with_entries(text: str, newline: str, earlier: str, folder: Path, topics: Set[str]) -> str:
    """The index with the entries that an earlier text had for these files, each as near its old
    place as may be.
    """
    lines = split_keeping_ends(text)
    old_lines = split_keeping_ends(earlier)
    old_links = list(links_in(old_lines, folder))
    unlisted = {link.target for link in old_links} - {
        link.target for link in links_in(lines, folder)
    }
    returning = unlisted & topics

    def without(targets: Set[str], line: str) -> str:
        item = line.lstrip(" \t")  # on its own, an indented line would be code
        left = without_entries(item, folder, targets)
        return line.removesuffix(item) + left if left else ""

    # What unlisting left of each line: nothing, or its text without the links.
    remains = [without(unlisted, line) for line in old_lines]
    places = _places(remains, lines)
    for number in sorted(
        {link.line for link in old_links if link.target in returning}, reverse=True
    ):
        lines[places[number]] = [without(unlisted - returning, old_lines[number])]
    ended = [line if line.endswith(("\n", "\r")) else line + newline for line in lines[:-1]]
    return "".join(ended + lines[-1:])


def _places(old: list[str], new: list[str]) -> list[slice]:
    """For each old line: its place among the new ones or, if it has none, the gap after the last
    line that has.
    """
    matcher = SequenceMatcher(None, _comparable(old), _comparable(new))
    kept = {
        block.a + step: block.b + step
        for block in matcher.get_matching_blocks()
        for step in range(block.size)
    }
    places = []
    end = 0
    for number in range(len(old)):
        if number in kept:
            end = kept[number] + 1
            places.append(slice(kept[number], end))
        else:
            places.append(slice(end, end))
    return places


def _comparable(lines: list[str]) -> list[str | None]:
    """The lines without their endings.

    The last may lack one, and a line that is gone is not a blank one.
    """
    return [line.rstrip("\r\n") if line else None for line in lines]
