"""The note that a replaced one names as its successor."""

import re
from typing import NamedTuple

from memtui.engine.base.errors import UnreadableFile
from memtui.engine.base.memory import Memory
from memtui.engine.base.words import fold
from memtui.engine.index.links.graph import Links
from memtui.engine.index.links.resolver import Resolver
from memtui.engine.markdown.link_labels import whole_name_key
from memtui.engine.markdown.supersession import replacement_notice
from memtui.engine.sources.documents import read_document
from memtui.engine.storage.catalog import Catalog


class Supersession(NamedTuple):
    """A memory's statement that it has been replaced."""

    #: Counted from 1.
    line: int
    #: What it names, as written. Empty if it names nothing.
    named: str
    #: That, if it is a memory. It is not screened for an agent.
    successor: Memory | None

    @property
    def phrase(self) -> str:
        name = self.successor.path if self.successor else self.named
        return f"says it is replaced by `{name}`" if name else "says it is replaced"


def supersession_of(
    catalog: Catalog, memory: Memory, resolver: Resolver | None = None
) -> Supersession | None:
    try:
        document = read_document(catalog.read_text(memory))
    except UnreadableFile:
        return None
    notice = replacement_notice(document)
    if notice is None:
        return None
    resolver = resolver or Links(catalog).resolver()
    for name in notice.successors:
        found = resolver.resolve_target(name, memory.path, wiki=True).id or _numbered(catalog, name)
        if found and found != memory.id:
            return Supersession(notice.line + 1, name, catalog.get(found))
    return Supersession(notice.line + 1, next(iter(notice.successors), ""), None)


def _numbered(catalog: Catalog, name: str) -> int | None:
    """The one note whose file name starts with a number such as `ADR-12`."""
    if not re.fullmatch(r"[a-z]+-\d+", fold(name)):
        return None
    prefix = whole_name_key(name)
    ids = [row[0] for row in catalog.labelled_between(["stem"], f"{prefix} ", f"{prefix}!")]
    return ids[0] if len(ids) == 1 else None
