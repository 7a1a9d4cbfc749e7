from .agent_session import AgentSession as AgentSession
from .briefing import Briefing as Briefing, Recalled as Recalled
from .gate import Gate as Gate, Missing as Missing, is_index as is_index
from .gated_checkpoints import GatedCheckpoints as GatedCheckpoints
from .quick_check import is_idle as is_idle
from .recall import Recall as Recall
from .screening import (
    screened as screened,
    screened_json as screened_json,
    untrusted_block as untrusted_block,
)
from .startups import Startups as Startups
from .subjects import ClientStart as ClientStart, ToolUse as ToolUse
from .surfacing import Surfacing as Surfacing, has_memories as has_memories
from .view import View as View
