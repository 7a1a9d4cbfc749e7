"""What a hook saves: the conversation, and what capture keeps of prompts, tools and answers."""

import os
from functools import cached_property
from pathlib import Path

from memtui.agents.clients.events import Json
from memtui.agents.clients.installed import hooked_events
from memtui.agents.hooks.call import HookCall
from memtui.agents.hooks.log import LogLine
from memtui.agents.hooks.paths import project_path
from memtui.agents.hooks.projects import OpenProjects, settings_of
from memtui.agents.hooks.worker import Deadline
from memtui.engine import (
    EXPECTED_ERRORS,
    Settings,
    StoreBusy,
    capturing,
    describe_error,
    main_checkout,
)
from memtui.engine.base.paths import is_absolute
from memtui.engine.base.project import Project
from memtui.engine.capturing import Message
from memtui.engine.recalling import Gate, screened

STILL_SAVING = (
    "memtui has not finished saving this conversation, and will do so when this turn ends."
)


class Saving:
    """Saves what one event brings. Nothing is captured unless the user has turned that on."""

    def __init__(
        self,
        call: HookCall,
        project: Project,
        settings: Settings,
        projects: OpenProjects,
        log: LogLine,
        deadline: Deadline,
    ) -> None:
        self.call = call
        self.event = call.event
        self.project = project
        self.settings = settings
        self.projects = projects
        self.log = log
        self.deadline = deadline

    def save_as_asked(self) -> str:
        """Save the conversation, and return what to tell the agent."""
        client = self.call.client
        if not client.has_transcript:
            return f"memtui cannot read this {client.title} conversation. Save it with memory_save."
        try:
            memory = self._conversation(self._gate).advance(self.deadline.soon(), asked=True)
        except StoreBusy:
            return STILL_SAVING
        except EXPECTED_ERRORS as error:
            self.log.note_failure(error)
            return f"memtui could not save this conversation. {screened(describe_error(error))}"
        if memory is None:
            return STILL_SAVING
        self.log.note(f"saved {memory.id}")
        return f"memtui saved this conversation as memory #{memory.id}, in {screened(memory.path)}."

    def autosave(self, *, compacting: bool = False) -> None:
        if os.path.isfile(self.event.transcript):  # a new session has none yet
            for gate in dict.fromkeys((self._gate, self._main_checkout_gate)):
                with self.log.noting_failure():
                    self._conversation(gate).advance(self.deadline.soon(), compacting=compacting)

    def capture_prompt(self) -> None:
        if self.event.prompt and self._capture:
            with self.log.noting_failure():
                self._capture.asked(self.event.prompt)

    def capture_result(self) -> None:
        """Take note of a tool's result. `write_captured` makes memories of it."""
        if self._capture:
            from memtui.agents.hooks.tool_results import capturable

            with self.log.noting_failure():
                for result in capturable(self.event, self._gate.library):
                    self._capture.saw(result)

    def write_captured(self) -> None:
        if self._capture:
            self._capture.write(self.deadline.soon())

    def finish_turn(self) -> None:
        if self._capture:
            with self.log.noting_failure():
                self._capture.answered(self.event.answer)
                self._capture.write(self.deadline.soon())
                self._capture.write_leftovers(self.deadline.soon())
        self.autosave()

    @cached_property
    def _gate(self) -> Gate:
        return self.projects.of(self.project, self.settings).gate

    @cached_property
    def _main_checkout_gate(self) -> Gate:
        """The gate of the main checkout, where automatic memories are saved.

        Git does not carry them, so in a worktree they would be deleted with it.
        """
        main = main_checkout(self.project)
        return self.projects.of(main, settings_of(main, self.log)).gate if main else self._gate

    @cached_property
    def _capture(self) -> "capturing.Capture | None":
        is_on = self.call.options.capture or self.settings.capture.enabled
        if is_on or self._has_capture_hooks():
            return capturing.Capture(self._main_checkout_gate, self.event.session)
        return None

    def _has_capture_hooks(self) -> bool:
        client = self.call.client
        if not client.results_turn_on_capture:
            return False
        folders = (self.project.root / client.folder, Path(client.user_folder()))
        return any("PostToolUse" in hooked_events(client, folder) for folder in folders)

    def _conversation(self, gate: Gate) -> "capturing.Conversation":
        transcript = capturing.Transcript(Path(self.event.transcript), self._message)
        autosave = gate is self._main_checkout_gate
        return capturing.Conversation(gate, self.event.session, transcript, autosave=autosave)

    def _message(self, record: Json) -> Message | None:
        """A line of the transcript, with only the files that are in the project."""
        message = self.call.client.message(record)
        if message is None:
            return None
        root = self.project.root.as_posix()
        files = (project_path(root, file, self.event.cwd) for file in message.files)
        return message._replace(files=tuple(file for file in files if not is_absolute(file)))
