"""Find the memories that say nothing.

Only known filler counts as nothing. A line that many files share may still be someone's words:
that makes them duplicates, which leaves a survivor.
"""

import re
from collections.abc import Iterator

from memtui.engine.base.errors import UnreadableFile
from memtui.engine.base.memory import Memory
from memtui.engine.findings.finding import Finding
from memtui.engine.findings.survey import Survey, removal
from memtui.engine.markdown.keys import plain_key, spellings_of
from memtui.engine.sources.documents import read_document
from memtui.engine.storage.catalog import Catalog

_BOOKKEEPING = spellings_of("date", "tier", "type", "importance", "trust")
_ANCHOR = re.compile(r"<!--\s*/?anchor\w*:[^>]*-->", re.IGNORECASE)


def find(survey: Survey) -> Iterator[Finding]:
    catalog = survey.catalog
    evidence = {}
    for memory_id in catalog.without_text():
        if memory_id in survey.notes and _is_blank(catalog, survey.notes[memory_id]):
            evidence[memory_id] = "the file has no text"
    says_nothing = catalog.labelled("content", "none")
    for memory_id in sorted(survey.generated & says_nothing):
        if memory_id in survey.notes:
            evidence[memory_id] = "only the generator's sections and stock sentences"
    for memory_id, why in evidence.items():
        survey.settled.add(memory_id)
        memory = survey.notes[memory_id]
        yield Finding(kind="empty", memories=(memory,), evidence=why, offers=removal(memory))


def _is_blank(catalog: Catalog, memory: Memory) -> bool:
    """Whether the file has nothing at all. A title, a field or a comment can be a whole memory."""
    try:
        document = read_document(catalog.read_text(memory))
    except UnreadableFile:
        return False
    lines = document.lines
    if frontmatter := document.frontmatter:
        filled = {plain_key(key) for key, value in frontmatter.values.items() if value}
        if frontmatter.problem or filled - _BOOKKEEPING:
            return False
        lines = lines[: frontmatter.opening] + lines[frontmatter.closing :]
    return not _ANCHOR.sub("", "".join(lines)).strip("- \t")
