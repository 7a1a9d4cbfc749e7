"""Name the links that a change would break in files that are not memories, which memtui never
writes.
"""

import os
import posixpath
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from memtui.engine.base.errors import UnreadableFile
from memtui.engine.base.paths import is_absolute, real_path
from memtui.engine.base.text_files import decode
from memtui.engine.git.repository import find_repository
from memtui.engine.git.runner import GitError, run_git, split_nul
from memtui.engine.history.change import Change
from memtui.engine.index.links.graph import Links
from memtui.engine.sources.documents import read_document
from memtui.engine.sources.folders import PASSED_OVER
from memtui.engine.sources.links import all_links
from memtui.engine.sources.project_sources import find_sources
from memtui.engine.storage.store import Store

_MOST_NAMES = 2000


def outside_links(change: Change) -> Iterator[str]:
    """A note for each link from outside the memories to a file that the change moves or removes."""
    gone: set[str] = {
        draft.memory.path for draft in change.drafts if draft.moves or draft.is_removed
    }
    yield from _broken_symlinks(change.catalog.store, gone)
    yield from links_from_other_files(change, gone, lambda _anchor: True)


def links_from_other_files(
    change: Change, paths: set[str], breaks: Callable[[str], bool]
) -> Iterator[str]:
    """A note for each link to these paths, in the Markdown files that git tracks, whose anchor
    `breaks`.
    """
    store, resolver = change.catalog.store, Links(change.catalog).resolver()
    for path in _files_naming(change, {posixpath.basename(path) for path in paths}):
        if change.catalog.ids_at(path):
            continue
        try:
            text = decode(store.read_file(path)).text
        except UnreadableFile:
            continue
        for link in all_links(read_document(text)):
            target = resolver.resolve(link, path).path
            if link.kind not in ("wiki", "reference") and target in paths and breaks(link.anchor):
                place = f"{target}#{link.anchor}" if link.anchor else target
                yield f"{path}:{link.line + 1} links to {place}, but is not a memory: fix that link yourself."


def _broken_symlinks(store: Store, gone: set[str]) -> Iterator[str]:
    """A note for each symbolic link that leads to one of these stored paths, or to a folder with
    nothing else.
    """
    if not gone:
        return
    project = store.project
    entries = {_entry(project.absolute(path)) for path in gone}
    outside = [
        source.base for source in find_sources(project, store.settings) if is_absolute(source.base)
    ]
    for link in sorted(
        link for top in (project.root.as_posix(), *outside) for link in _symlinks_below(top)
    ):
        target = _entry(Path(os.path.dirname(link), os.readlink(link)))
        if _entry(Path(link)) not in entries and (
            target in entries or _is_emptied(target, entries)
        ):
            yield (
                f"{project.relative(link)} is a symbolic link to {project.relative(target)}, "
                "and will lead nowhere: fix that link yourself."
            )


def _entry(path: Path) -> Path:
    """The path with the links in its folders followed, but not its last part."""
    return Path(real_path(path.parent), path.name)


def _is_emptied(folder: Path, entries: set[Path]) -> bool:
    if not any(entry.is_relative_to(folder) for entry in entries):
        return False
    return all(
        Path(below, name) in entries for below, _, names in os.walk(folder) for name in names
    )


def _symlinks_below(top: str) -> Iterator[str]:
    pending = [top]
    while pending:
        with suppress(OSError), os.scandir(pending.pop()) as entries:
            for entry in entries:
                if entry.is_symlink():
                    yield entry.path
                elif entry.is_dir() and entry.name not in PASSED_OVER:
                    pending.append(entry.path)


def _files_naming(change: Change, names: set[str]) -> list[str]:
    project = change.catalog.store.project
    repository = find_repository(project.root)
    if not (names and repository) or len(names) > _MOST_NAMES:
        return []
    patterns = "\n".join({*names, *map(quote, names)}).encode()
    try:
        found = run_git(repository, "grep", "-lzIF", "-f", "-", stdin=patterns, ok=(0, 1))
    except GitError:
        return []
    return [
        project.relative(repository.top / path)
        for path in split_nul(found)
        if path.lower().endswith(".md")
    ]
