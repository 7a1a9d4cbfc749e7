"""Name the links that a change would break in files that are not memories, which memtui never writes."""

import posixpath
from collections.abc import Iterator
from urllib.parse import quote

from memtui.engine.base.errors import UnreadableFile
from memtui.engine.base.text_files import decode
from memtui.engine.editing.rewrite import Rewrite
from memtui.engine.git.repository import find_repository
from memtui.engine.git.runner import GitError, run_git, split_nul
from memtui.engine.links.graph import Links
from memtui.engine.parsing.document import Document
from memtui.engine.parsing.links import find_links

_MOST_NAMES = 2000


def outside_links(rewrite: Rewrite) -> Iterator[str]:
    """A note for each such link in the Markdown files that git tracks."""
    gone = {draft.memory.path for draft in rewrite.drafts.values() if draft.moves or draft.text is None}
    store, resolver = rewrite.catalog.store, Links(rewrite.catalog).resolver()
    for path in _files_naming(rewrite, {posixpath.basename(path) for path in gone}):
        if rewrite.catalog.ids_at(path):
            continue
        try:
            text = decode(store.read_file(path)).text
        except UnreadableFile:
            continue
        for link in find_links(Document(text)):
            if link.kind not in ("wiki", "reference") and (target := resolver.resolve(link, path).path) in gone:
                yield f"{path}:{link.line + 1} links to {target}, but is not a memory: fix that link yourself."


def _files_naming(rewrite: Rewrite, names: set[str]) -> list[str]:
    project = rewrite.catalog.store.project
    repository = find_repository(project.root)
    if not (names and repository) or len(names) > _MOST_NAMES:
        return []
    patterns = "\n".join({*names, *map(quote, names)}).encode()
    try:
        found = run_git(repository, "grep", "-lzIF", "-f", "-", stdin=patterns, ok=(0, 1))
    except GitError:
        return []
    return [project.relative(repository.top / path) for path in split_nul(found) if path.lower().endswith(".md")]
