"""Choose a title that tells a memory from its neighbours."""

import re

from memtui.engine.parsing.dates import split_dated_name
from memtui.engine.parsing.document import Document
from memtui.engine.parsing.template import is_placeholder

MAX_TITLE = 200

_STOCK_TITLES = frozenset({"session summary", "untitled"})
_GENERIC_HEADINGS = frozenset({"summary", "overview", "table of contents"})
_LOCATION = re.compile(r" ?\[([^\[\]/]+)/([^\[\]]+)(?:\]|$)")
_DANGLING = re.compile(r"(?: (?:for|on|in|of|to|and|with|the|at|from|\d{4}-\d\d-\d\d)| ?[-–—:,])$")


def choose_title(document: Document, stem: str, *written: str) -> str:
    """The first usable written title, else the first telling H1, else the file name."""
    headings = (
        h.name for h in document.outline.headings if h.level == 1 and h.name.casefold() not in _GENERIC_HEADINGS
    )
    for candidate in (*written, *headings):
        title = _without_location(" ".join(candidate.split())[: MAX_TITLE * 2], stem)
        generic = title.casefold() in _STOCK_TITLES or is_placeholder(title)
        if title and not generic and not title.startswith(("...", "…")):
            return title[:MAX_TITLE]
    return _from_name(stem)


def _without_location(title: str, stem: str) -> str:
    """Generators append `[folder/file]`, often in the middle of a phrase."""
    for match in _LOCATION.finditer(title):
        file = match[2].rpartition("/")[2].removesuffix(".md")
        if stem.startswith(file.rstrip(".")) or re.match(r"\d{2,3}-", match[1]) or split_dated_name(file)[0]:
            title = (title[: match.start()] + title[match.end() :]).strip()
            while (shorter := _DANGLING.sub("", title)) != title:
                title = shorter
            break
    return title


def _from_name(stem: str) -> str:
    slug = " ".join(re.sub(r"[-_]+", " ", split_dated_name(stem)[1]).split())
    title = slug[:1].upper() + slug[1:]
    return title if title and title.casefold() != "session summary" else stem
