"""The `curate` prompt."""

import json

from memtui.agents.mcp.tools.reading import MemoryList, MemoryStats
from memtui.engine.recalling import AgentSession, screened_json, untrusted_block

_SHOWN_CANDIDATES = 30
_STEPS = """\
Help me tidy this project's memories. The figures and the first cleanup candidates are below. Go step by step, and wait
for my answer before you change anything.

1. Health. Sum up the figures in two lines. If memories are pending or failed, or the search is by keyword only, tell me
   to run `memtui index`.
2. Duplicates. A candidate with the reason `duplicate` has the same text as its twin, which stays. One marked `similar`
   may be a restatement or a conflict: read both with memory_load, and tell me how they differ. Never remove both.
3. Cleanup. Group the other candidates by reason, and propose for each: remove, keep, or mark deprecated. Old does not
   mean wrong, so read before you judge, and propose a `protected` one only on its own. memory_list with cleanup true
   and an offset gives the rest.
"""
_APPLY = """\
4. Apply what I agree to with memory_delete and memory_update, and list what you changed. I can undo each change in
   memtui's History.
"""
_READ_ONLY = "4. This server is read-only, so end with the list of changes for me to make on memtui's Cleanup screen.\n"


def curate_prompt(agent: AgentSession, *, read_only: bool) -> str:
    listing = MemoryList.parse({"cleanup": True, "limit": _SHOWN_CANDIDATES}).run(agent)
    keys = ("id", "title", "createdAt", "reasons", "twin", "protected")
    rows = [MemoryStats().run(agent) | {"cleanupCandidates": listing["total"]}]
    rows += [{key: row[key] for key in keys if row[key]} for row in listing["memories"]]
    block = untrusted_block(json.dumps(screened_json(row), ensure_ascii=False) for row in rows)
    return f"{_STEPS}{_READ_ONLY if read_only else _APPLY}\n{block}"
