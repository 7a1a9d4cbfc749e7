"""What has been loaded for the agent."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Self

from memtui import engine  # the first frame has no time to import the parser, which `handover` needs
from memtui.engine import Library, MemtuiError
from memtui.engine.base.formatting import short_tokens
from memtui.engine.base.words import estimate_tokens

if TYPE_CHECKING:
    from memtui.engine import Context, Excerpt

#: A memory's id and a section's name, which is empty for the whole memory.
Entry = tuple[int, str]


@dataclass
class Basket:
    excerpts: "list[Excerpt]" = field(default_factory=list)
    #: The best passages for a query.
    contexts: "list[Context]" = field(default_factory=list)
    #: The excerpts leave out repeats and filler.
    condensed: bool = False

    @classmethod
    def read(cls, library: Library, entries: Iterable[Entry], queries: Iterable[str], condensed: bool) -> Self:
        """The entries as their files are now, without those that are gone."""
        basket = cls(condensed=condensed)
        for memory_id, section in entries:
            with suppress(MemtuiError):
                basket.excerpts.append(library.excerpt(memory_id, section, condensed=condensed))
        for query in queries:
            with suppress(MemtuiError):
                basket.add_context(library.context(query, wait_for_model=False))
        return basket

    def __len__(self) -> int:
        return len(self.excerpts) + len(self.contexts)

    def holds(self, memory_id: int, section: str | None = None) -> bool:
        """Any part of the memory or, if a section is named, that section or the whole."""
        mine = (excerpt for excerpt in self.excerpts if excerpt.memory.id == memory_id)
        return any(section is None or excerpt.section in ("", section) for excerpt in mine)

    def add(self, new: "Excerpt") -> None:
        """A whole memory takes the place of its sections."""

        def is_replaced(old: "Excerpt") -> bool:
            return old.memory.id == new.memory.id and (not new.section or old.line == new.line)

        self.excerpts = [*(excerpt for excerpt in self.excerpts if not is_replaced(excerpt)), new]

    def add_context(self, new: "Context") -> None:
        self.contexts = [context for context in self.contexts if context.query != new.query]
        if new.passages:
            self.contexts.append(new)

    @property
    def entries(self) -> list[Entry]:
        return [(excerpt.memory.id, excerpt.section) for excerpt in self.excerpts]

    @property
    def queries(self) -> list[str]:
        return [context.query for context in self.contexts]

    @property
    def contents(self) -> tuple[list[Entry], list[str], bool]:
        """What `read` takes to make this basket again."""
        return self.entries, self.queries, self.condensed

    @property
    def parts(self) -> list[str]:
        """The text of each excerpt, then of each context."""
        return [
            *(engine.handover([excerpt]) for excerpt in self.excerpts),
            *(context.text for context in self.contexts),
        ]

    @property
    def text(self) -> str:
        return "\n".join(self.parts)

    @property
    def tokens(self) -> int:
        return estimate_tokens(self.text)

    @property
    def summary(self) -> str:
        return f"Loaded {len(self)} · {short_tokens(self.tokens)}{' condensed' * self.condensed}" if self else ""
