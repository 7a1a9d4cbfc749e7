"""What has been loaded for the agent."""

from contextlib import suppress

from memtui.engine import Excerpt, Library, MemtuiError, handover
from memtui.engine.base.formatting import short_tokens


class Basket:
    def __init__(self) -> None:
        self.excerpts: list[Excerpt] = []

    def holds(self, memory_id: int, section: str | None = None) -> bool:
        """Any part of the memory or, if a section is named, that section or the whole."""
        mine = (excerpt for excerpt in self.excerpts if excerpt.memory.id == memory_id)
        return any(section is None or excerpt.section in ("", section) for excerpt in mine)

    def add(self, new: Excerpt) -> None:
        """A whole memory takes the place of its sections."""

        def is_replaced(old: Excerpt) -> bool:
            return old.memory.id == new.memory.id and (not new.section or old.line == new.line)

        self.excerpts = [*(excerpt for excerpt in self.excerpts if not is_replaced(excerpt)), new]

    @property
    def entries(self) -> list[tuple[int, str]]:
        return [(excerpt.memory.id, excerpt.section) for excerpt in self.excerpts]

    @property
    def text(self) -> str:
        return handover(self.excerpts)

    @property
    def summary(self) -> str:
        tokens = sum(excerpt.tokens for excerpt in self.excerpts)
        return f"Loaded {len(self.excerpts)} · {short_tokens(tokens)}" if self.excerpts else ""


def read_entries(library: Library, entries: list[tuple[int, str]]) -> list[Excerpt]:
    """The entries as their files are now, without those that are gone."""
    excerpts = []
    for memory_id, section in entries:
        with suppress(MemtuiError):
            excerpts.append(library.excerpt(memory_id, section))
    return excerpts
