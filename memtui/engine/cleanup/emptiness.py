"""Find the memories that say nothing.

Only known filler counts as nothing. A line that many files share may still be someone's words: that makes
them duplicates, which leaves a survivor.
"""

import re
from collections.abc import Iterator

from memtui.engine.base.errors import UnreadableFile
from memtui.engine.base.memory import Memory
from memtui.engine.parsing.document import Document
from memtui.engine.parsing.metadata import SPELLINGS, plain_key
from memtui.engine.parsing.template import is_placeholder, plain_heading
from memtui.engine.storage.catalog import Catalog

_FILLER = re.compile(
    r"[-=*_>|: ]*"
    r"|\*\*Key Outcomes\*\*:"
    r"|(?:- )?(?:Session in progress|Single continuous phase|Manual context save)"
    r"|- \*\*\w+\*\* - \d+ (?:min|actions)"
    r"|> \*\*(?:User|Assistant)\*\* \| [\d :@-]+"
)
_FRAME = re.compile(
    r"overview|summary|session summary|detailed changes|decisions|conversation(?: phases)?|message timeline"
    r"|implementation guide|observation: observation",
    re.IGNORECASE,
)
# The generator leaves these lists of its own sections to the agent, and fills them with a stock line otherwise.
_OPEN_LIST = re.compile(r"\*\*(?:Initial Gaps Identified|Gaps Closed|New Gaps Discovered):\*\*|### Pending Work")
_NOTHING_TO_LIST = re.compile(
    r"- (?:Not assessed|No (?:significant gaps|new gaps|gaps explicitly|pending tasks)|None$)"
)
_BOOKKEEPING = {key for field in ("date", "tier", "type", "importance", "trust") for key in SPELLINGS[field]}
_ANCHOR = re.compile(r"<!--\s*/?anchor\w*:[^>]*-->", re.IGNORECASE)


def find_empty(catalog: Catalog, memories: dict[int, Memory]) -> Iterator[tuple[int, str]]:
    """The id of each, and the evidence."""
    for key in catalog.without_text():
        if key in memories and _is_blank(catalog, memories[key]):
            yield key, "the file has no text"
    for key in catalog.with_template():
        is_filler = all(map(_is_filler, catalog.lines(key, "body")))
        if key in memories and is_filler and not notes_in_template(catalog, key):
            yield key, "only the generator's sections and stock sentences"


def notes_in_template(catalog: Catalog, memory_id: int) -> tuple[str, ...]:
    """What someone wrote into the generator's own sections. In some files that is all they wrote."""
    notes, is_listing = [], False
    for line in catalog.lines(memory_id, "template"):
        if not line.startswith("- "):
            is_listing = bool(_OPEN_LIST.fullmatch(line))
        elif is_listing and not _NOTHING_TO_LIST.match(line):
            notes.append(line)
    return tuple(notes)


def _is_filler(line: str) -> bool:
    if heading := re.match(r"#{1,6} (.*)", line):
        return bool(_FRAME.fullmatch(plain_heading(heading[1])))
    return bool(_FILLER.fullmatch(line)) or is_placeholder(line)


def _is_blank(catalog: Catalog, memory: Memory) -> bool:
    """A title, any other field, or a comment can be the whole memory."""
    try:
        document = Document(catalog.read_text(memory))
    except UnreadableFile:
        return False
    lines, top = document.lines, document.frontmatter
    if top:
        if top.problem or any(value and plain_key(key) not in _BOOKKEEPING for key, value in top.values.items()):
            return False
        lines = lines[: top.opening] + lines[top.closing :]
    return not _ANCHOR.sub("", "".join(lines)).strip("- \t")
