"""One call of the hook: what came in, and what has been worked out so far."""

import time

from memtui.agents.clients import CLIENTS
from memtui.agents.clients.events import Event

# What Python needs to start and to end comes out of the same second.
_OVERHEAD_SECONDS = 0.15
_READING_SECONDS = 1.0


class HookCall:
    """The worker fills it in as it goes, and the main thread reads it when time is up."""

    def __init__(self, *, root: str | None, scope: str | None, client: str | None, capture: bool) -> None:
        self.given_root = root
        self.scope = scope
        self.named_client = client
        self.capture = capture
        self.started = time.monotonic()
        #: How long the present step may take.
        self.seconds = _READING_SECONDS
        self.client = CLIENTS[client or "claude"]
        self.event = Event()
        #: The project's root, once it is known.
        self.root = ""
        #: The text for the agent.
        self.context = ""
        #: For the log. Ids and errors only: never a prompt or a memory's text.
        self.notes: list[str] = []
        #: Nothing was done, and nothing is logged.
        self.is_idle = False
        #: It neither failed nor ran out of time.
        self.is_finished = False

    @property
    def deadline(self) -> float:
        return self.started + max(self.seconds - _OVERHEAD_SECONDS, self.seconds / 2)

    def after(self, share: float) -> float:
        """The `time.monotonic()` at which this share of the remaining time will have passed."""
        now = time.monotonic()
        return now + (self.deadline - now) * share
