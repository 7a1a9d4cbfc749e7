"""How often agents use each memory outside memtui's own tools. No prompt is kept."""

import sqlite3
from collections.abc import Iterable, Mapping
from typing import Any, Literal, NamedTuple

from memtui.engine.storage.database import transaction

#: `given` by the hook, or `read` with the agent's own tools.
UseKind = Literal["given", "read"]


class AgentUse(NamedTuple):
    """Each count goes up at most once in an agent's session."""

    given: int = 0
    read: int = 0
    #: The time of the latest of either.
    last: float | None = None
    #: How often each of its file's trigger phrases made the hook give it.
    phrases: Mapping[str, int] = {}

    def to_json(self) -> dict[str, Any]:
        return self._asdict()


def count_use(state: sqlite3.Connection, kind: UseKind, phrases: Mapping[int, Iterable[str]], now: float) -> None:
    """Count one use of each of these memories, and of the trigger phrases that fired for it."""
    rows = [(memory_id, kind, phrase, now) for memory_id, fired in phrases.items() for phrase in {"", *fired}]
    with transaction(state):
        state.executemany(
            """INSERT INTO agent_use VALUES (?, ?, ?, 1, ?)
               ON CONFLICT (memory_id, kind, phrase) DO UPDATE SET times = times + 1, last = excluded.last""",
            rows,
        )


def read_agent_use(state: sqlite3.Connection, memory_id: int | None = None) -> dict[int, AgentUse]:
    """By id, for the memories that have been used: all of them, or one."""
    condition, values = ("1", ()) if memory_id is None else ("memory_id = ?", (memory_id,))
    uses: dict[int, AgentUse] = {}
    for key, kind, phrase, times, last in state.execute(f"SELECT * FROM agent_use WHERE {condition}", values):
        use = uses.get(key, AgentUse())
        if phrase:
            uses[key] = use._replace(phrases={**use.phrases, phrase: times})
        else:
            uses[key] = use._replace(**{kind: times}, last=max(last, use.last or 0))
    return uses
