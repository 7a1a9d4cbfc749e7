"""Recalled memories, and the block of text in which an agent is given them."""

from dataclasses import dataclass, field
from typing import Any, Literal

from memtui.engine.base.memory import Memory
from memtui.engine.base.words import estimate_tokens
from memtui.engine.recalling.screening import untrusted_block
from memtui.engine.recalling.timescales import Timescale

#: Why a memory was chosen. It `cites` the file or command of a tool call, quotes the `error` of one
#: that failed, or is a `rule` for its path. `meaning` is for a prompt that puts it in other words.
Reason = Literal[
    "constitutional", "user", "trigger", "relevant", "meaning", "cites", "error", "rule"
]


@dataclass
class Recalled:
    """One memory, as an agent is given it."""

    memory: Memory
    reason: Reason
    #: Its title and gist on one line, as the gate lets them through.
    text: str
    #: Such as `3 days ago`.
    age: str
    timescale: Timescale
    #: The trigger phrases in its file that the prompt held.
    phrases: tuple[str, ...] = ()
    #: The words that it matched by, as it spells them.
    words: tuple[str, ...] = ()
    #: In a few words, what it cites that has moved or gone, and whether it has been replaced.
    warning: str = ""

    @property
    def line(self) -> str:
        facts = [f"#{self.memory.id}", f"importance {round(self.memory.importance, 2):g}", self.age]
        if self.reason == "constitutional":
            facts.append("constitutional")
        if self.memory.origin:
            facts.append("unreviewed")
        line = f"- [{', '.join(facts)}] {self.text}"
        return f"{line} (Outdated: {self.warning}.)" if self.warning else line

    def to_json(self) -> dict[str, Any]:
        values = {
            "id": self.memory.id,
            "importance": round(self.memory.importance, 2),
            "age": self.age,
        }
        return values | {
            "timescale": self.timescale,
            "reason": self.reason,
            "text": self.text,
            "warning": self.warning,
        }


@dataclass
class Briefing:
    """All that an agent is given at one moment."""

    memories: list[Recalled] = field(default_factory=list)
    #: The ids of constitutional memories for which there was no room.
    left_out: list[int] = field(default_factory=list)

    @property
    def ids(self) -> list[int]:
        return [recalled.memory.id for recalled in self.memories]

    @property
    def text(self) -> str:
        """Exactly what the agent gets. Empty when nothing fits."""
        lines = [recalled.line for recalled in self.memories]
        if self.left_out:
            ids = ", ".join(f"#{memory_id}" for memory_id in self.left_out[:20])
            lines.append(f"No room for {len(self.left_out)} more constitutional: {ids}.")
        return untrusted_block(lines) if self.memories else ""

    @property
    def tokens(self) -> int:
        return estimate_tokens(self.text)

    def within(self, characters: int) -> "Briefing":
        """A copy without as many of the last memories as it takes to stay under a length."""
        cut = Briefing(list(self.memories), self.left_out)
        while len(cut.text) >= characters:
            cut.memories.pop()
        return cut

    def to_json(self) -> dict[str, Any]:
        results = [recalled.to_json() for recalled in self.memories]
        return {
            "count": len(results),
            "results": results,
            "context": self.text,
            "tokens": self.tokens,
        }
