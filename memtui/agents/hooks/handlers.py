"""What memtui does on each hook event. The quick and the urgent come first, since time may run out at any point."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from memtui.agents.hooks.claude_events import Event
from memtui.agents.hooks.claude_settings import has_capture_hooks
from memtui.engine import EXPECTED_ERRORS, StoreBusy, describe_error
from memtui.engine.capturing.hook_state import HookState
from memtui.engine.capturing.phrases import asks_to_save
from memtui.engine.recalling import Briefing, Gate, Recall
from memtui.engine.recalling.gate import screened

if TYPE_CHECKING:
    from memtui.engine.capturing.capture import Capture
    from memtui.engine.capturing.conversation import Conversation

# Indexing and reading a transcript stop this far into the time that is left, so that what follows them still fits.
_SLOW_WORK_SHARE = 0.3


@dataclass
class Reply:
    """Filled in as the work goes, and read by another thread when time is up."""

    context: str = ""
    #: For the log. Ids and errors only: never a prompt or a memory's text.
    notes: list[str] = field(default_factory=list)


class Responder:
    EVENTS = (
        "SessionStart",
        "UserPromptSubmit",
        "PostToolUse",
        "PostToolUseFailure",
        "Stop",
        "PreCompact",
        "SessionEnd",
    )

    def __init__(self, gate: Gate, event: Event, reply: Reply, deadline: float) -> None:
        self.gate = gate
        self.library = gate.library
        self.event = event
        self.reply = reply
        self.deadline = deadline

    def respond(self) -> None:
        match self.event.name:
            case "SessionStart":
                self._brief(lambda _given: Recall(self.gate).constitutional())
            case "UserPromptSubmit":
                self._on_prompt(self.event.text("prompt"))
            case "PostToolUse" | "PostToolUseFailure":
                if self._capture and (result := self.event.tool_result(self.gate)):
                    self._capture.saw(result)
                    self._capture.write(self._pause_at())
            case "Stop":
                self._finish_turn()
            case "PreCompact":
                self._autosave(compacting=True)
            case "SessionEnd":
                self._finish_turn()
                self._maintain()

    def _on_prompt(self, prompt: str) -> None:
        if asks_to_save(prompt):
            self._save_as_asked()
            return
        if self._capture:
            with self._carrying_on():
                self._capture.asked(prompt)
        self._brief(lambda given: Recall(self.gate).on_prompt(prompt, already_given=given))
        self._autosave()

    def _brief(self, choose: Callable[[list[int]], Briefing]) -> None:
        """Answer from the index as it is, and again if there was time to bring it up to date."""
        state = HookState(self.library, "given", self.event.session)
        given: list[int] = state.read() or []

        def answer() -> list[int]:
            briefing = choose(given).within(self.library.settings.agents.hook_characters)
            was_answered, self.reply.context = bool(self.reply.context), briefing.text
            if briefing.ids or was_answered:
                state.write(list(dict.fromkeys([*given, *briefing.ids])))
            return briefing.ids

        ids: list[int] = []
        with self._carrying_on():  # a corrupt index is replaced below
            ids = answer()
        if self.library.refresh_until(self._pause_at()):
            self.reply.notes.append("indexed")
            ids = answer()
        self.reply.notes += [f"gave {ids}"] if ids else []

    def _save_as_asked(self) -> None:
        self.reply.context = "memtui has not finished saving this conversation, and will do so when this turn ends."
        try:
            memory = self._conversation().advance(self._pause_at(), asked=True)
        except StoreBusy:
            return
        except EXPECTED_ERRORS as error:
            self.reply.context = f"memtui could not save this conversation. {screened(describe_error(error))}"
            raise
        if memory:
            self.reply.context = f"memtui saved this conversation as memory #{memory.id}, in {screened(memory.path)}."
            self.reply.notes.append(f"saved {memory.id}")

    def _finish_turn(self) -> None:
        if self._capture:
            with self._carrying_on():
                self._capture.answered(self.event.text("last_assistant_message"))
                self._capture.write(self._pause_at())
        self._autosave()

    def _autosave(self, *, compacting: bool = False) -> None:
        if os.path.isfile(self._transcript):  # a new session has none yet
            with self._carrying_on():
                self._conversation().advance(self._pause_at(), compacting=compacting)

    def _maintain(self) -> None:
        if self.library.settings.maintenance.at_session_end:
            from memtui.engine.upkeep import Maintenance

            self.library.refresh_until(self._pause_at())
            report = Maintenance(self.library).run(deadline=self._pause_at())
            self.reply.notes.append(
                f"maintenance: {report.summary or 'nothing to do'}{'' if report.complete else ' so far'}"
            )

    @cached_property
    def _capture(self) -> "Capture | None":
        if not (self.library.settings.capture.enabled or has_capture_hooks(self.library.root)):
            return None
        from memtui.engine.capturing.capture import Capture

        return Capture(self.gate, self.event.session)

    @property
    def _transcript(self) -> Path:
        return Path(os.path.expanduser(self.event.text("transcript_path").replace("\0", "")))

    def _conversation(self) -> "Conversation":
        from memtui.engine.capturing.conversation import Conversation

        return Conversation(self.gate, self.event.session, self._transcript)

    def _pause_at(self) -> float:
        now = time.monotonic()
        return now + (self.deadline - now) * _SLOW_WORK_SHARE

    @contextmanager
    def _carrying_on(self) -> Iterator[None]:
        """One job's failure must not cost the others their turn."""
        try:
            yield
        except EXPECTED_ERRORS as error:
            self.reply.notes.append(describe_error(error))
