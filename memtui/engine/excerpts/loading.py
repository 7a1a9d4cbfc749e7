"""Hand a memory, or a section of it, to an agent."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from memtui.engine.base.formatting import displayable
from memtui.engine.base.memory import Memory
from memtui.engine.base.words import estimate_tokens
from memtui.engine.parsing.document import Document, tidy
from memtui.engine.parsing.sections import extract_section


@dataclass
class Excerpt:
    memory: Memory
    #: The name that the section was asked for by, and its title. Both are empty for a whole memory.
    section: str
    section_title: str
    text: str
    #: Where it starts in the file, counted from 0.
    line: int = 0

    @property
    def tokens(self) -> int:
        return estimate_tokens(self.text)

    def to_json(self) -> dict[str, Any]:
        return self.memory.to_json() | {
            "section": self.section_title or None,
            "content": self.text,
            "tokens": self.tokens,
        }


def excerpt_of(memory: Memory, document: Document, section: str, *, template: bool) -> Excerpt:
    if section:
        return Excerpt(memory, section, *extract_section(document, section))
    return Excerpt(memory, "", "", tidy(document.visible) if template else document.body)


def handover(excerpts: Iterable[Excerpt]) -> str:
    """Excerpts as one Markdown text, each under a heading that says where it comes from."""
    parts = []
    for excerpt in excerpts:
        memory = excerpt.memory
        title = f"{memory.title}: {excerpt.section_title}" if excerpt.section else memory.title
        text = excerpt.text.removeprefix(f"# {memory.title}\n").strip("\n")
        parts.append(f"# {title}\n\nSource: {memory.path} ({memory.date:%Y-%m-%d})\n\n{text}\n")
    return displayable("\n".join(parts))
