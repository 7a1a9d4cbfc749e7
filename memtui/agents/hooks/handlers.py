"""What memtui does on a hook event: refresh the index, answer, and then do what can wait."""

import os
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

from memtui.agents.clients.installed import hooked_events
from memtui.agents.hooks.call import HookCall
from memtui.agents.hooks.log import LogLine, missed_start, note_missed_start
from memtui.agents.hooks.paths import client_start, tool_use
from memtui.agents.hooks.projects import OpenProject, OpenProjects, settings_of
from memtui.agents.hooks.saving import STILL_SAVING, Saving
from memtui.agents.hooks.worker import Deadline, Worker
from memtui.agents.project_root import find_root
from memtui.engine import AgentSettings, Library, capturing
from memtui.engine.base.platform import file_lock
from memtui.engine.base.project import Project
from memtui.engine.capturing import asks_to_save
from memtui.engine.recalling import Briefing, Surfacing, ToolUse, has_memories, is_index

# Nothing follows maintenance.
_MAINTENANCE_SHARE = 0.8
_LAST_LINES = 3
# Python runs one thread at a time, so work that starts at once would hold up the server's reply.
_SENDING_SECONDS = 0.003


class Reply(NamedTuple):
    text: str = ""
    #: The memories that the text gives. None if none were looked for.
    briefing: Briefing | None = None
    #: They were chosen from an index that equals the files.
    is_current: bool = False


def respond(call: HookCall, worker: Worker, kept: OpenProjects | None) -> str:
    """The text for the agent. A failure, or running out of time, goes into the log."""
    log = LogLine(call)
    projects = kept or OpenProjects(call.options.scope)
    reply = None
    with log.noting_failure():
        deadline = Deadline(AgentSettings.hook_seconds, log.started)
        responder = worker.run(partial(_responder_for, call, projects, log), deadline)
        if responder is None:
            reply = Reply()
        else:
            try:
                reply = worker.run(responder.answer, responder.deadline)
            finally:
                if projects.is_served:
                    worker.start(partial(_finish_in_server, responder, reply, worker))
                else:  # the client waits for the end of the process in any case
                    worker.run(partial(responder.finish, reply), responder.deadline)
            if projects.is_served:
                return reply.text
    log.write()
    if reply is not None:
        return reply.text
    if call.event.name == "SessionStart":
        note_missed_start(call.event.session)
    return STILL_SAVING if log.ran_out_of_time and asks_to_save(call.event.prompt) else ""


def _responder_for(call: HookCall, projects: OpenProjects, log: LogLine) -> "Responder | None":
    given = call.options.server_root or call.options.root
    project = Project(find_root(given, *call.client.start_folders(call.event)))
    log.root = project.root.as_posix()
    return None if _is_bystander(call, project) else Responder(call, project, projects, log)


def _is_bystander(call: HookCall, project: Project) -> bool:
    """Whether only the user's own settings brought us to a folder that has no memories."""
    if call.options.root or asks_to_save(call.event.prompt) or os.path.exists(project.store_folder):
        return False
    client = call.client
    if not hooked_events(client, Path(client.user_folder())):
        return False
    if project.root != Path.home() and hooked_events(client, project.root / client.folder):
        return False
    return not has_memories(project)


def _finish_in_server(responder: "Responder", reply: Reply | None, worker: Worker) -> None:
    """Finish after the reply has gone. A failure to reply is in the log already."""
    time.sleep(_SENDING_SECONDS)
    with responder.log.noting_failure():
        responder.finish(reply)
    if reply is None:
        return
    responder.log.write()
    if responder.event.name == "UserPromptSubmit":
        # The model now thinks, so there is time to get ready for its first edit.
        responder.prepare_for_tools(until=worker.has_jobs)


class Responder:
    """Handles one event. Call `answer` and then `finish`, on one thread."""

    def __init__(
        self, call: HookCall, project: Project, projects: OpenProjects, log: LogLine
    ) -> None:
        self.call = call
        self.event = call.event
        self.project = project
        self.projects = projects
        self.log = log
        self.settings = settings_of(project, log)
        self.deadline = Deadline(self.settings.agents.hook_seconds, log.started)
        self._saving = Saving(call, project, self.settings, projects, log, self.deadline)
        #: Held from choosing the memories for a tool until they are on record.
        self._tools_lock = ExitStack()

    def answer(self) -> Reply:
        match self.event.name:
            case "SessionStart" | "SubagentStart":
                if not self.event.is_resumed:
                    self._surfacing.start_afresh()
                is_current = self._refresh()
                return self._reply(self._surfacing.for_start(), is_current)
            case "UserPromptSubmit":
                return self._answer_prompt()
            case "PreToolUse" | "PostToolUse":
                return self._answer_tool()
        return Reply()

    def finish(self, reply: Reply | None) -> None:
        """Follow up on the reply, if there was one, and let go of what the event has held."""
        try:
            if reply is not None:
                self._follow_up(reply)
        finally:
            self._tools_lock.close()
            self.log.note_first(self.projects.take_notices())
            if not self.projects.is_served:
                self.projects.close()

    def prepare_for_tools(self, *, until: Callable[[], bool]) -> None:
        """Get a server ready for tool calls, for as long as it has nothing else to do."""
        file_lock(self._lock_file)  # the first one imports its library
        self._surfacing.prepare_for_tools(until=until)

    # Answering

    def _answer_prompt(self) -> Reply:
        prompt = self.event.prompt
        if os.path.exists(marker := missed_start(self.event.session)):
            self._surfacing.start_afresh()
            marker.unlink(missing_ok=True)
        if asks_to_save(prompt):
            return Reply(self._saving.save_as_asked())
        self._saving.capture_prompt()
        self._open.startups.enter(self.event.session)
        is_current = self._refresh()
        briefing = self._surfacing.for_prompt(prompt, meaning=self.projects.is_served)
        return self._reply(briefing, is_current)

    def _answer_tool(self) -> Reply:
        if self.event.name == "PostToolUse":
            self._saving.capture_result()
        # An agent runs tools side by side, and each of their hooks would give the same memories.
        self._tools_lock.enter_context(file_lock(self._lock_file))
        self._surfacing.record_edits(self._use.written, self.call.client.title, self.event.session)
        is_current = self._refresh()
        briefing = self._surfacing.for_rules(self._use)
        briefing.memories += self._surfacing.for_tool(self._use, self._errors()).memories
        return self._reply(briefing, is_current)

    def _refresh(self) -> bool:
        """Index what there is time for. Returns whether that was everything."""
        with self.log.noting_failure():
            has_changed, is_complete = self._library.index.refresh_until(self.deadline.soon())
            if has_changed:
                self.log.note("indexed")
            return is_complete
        return False

    def _reply(self, briefing: Briefing, is_current: bool) -> Reply:
        if not is_current:
            # Its lines may be about a note that has just been made private.
            briefing.memories = [one for one in briefing.memories if not is_index(one.memory)]
        briefing = briefing.within(self.settings.agents.hook_characters)
        return Reply(briefing.text, briefing, is_current)

    def _errors(self) -> list[str]:
        """What a command that failed said about it."""
        tool = self.event.tool
        if not (tool and tool.kind == "shell" and tool.outcome == "failed"):
            return []
        output = capturing.sanitize(tool.output)
        last_lines = [line[:500] for line in output.strip().split("\n")[-_LAST_LINES:]]
        return list(dict.fromkeys([*capturing.error_lines(output, _LAST_LINES), *last_lines]))

    # Following up

    def _follow_up(self, reply: Reply) -> None:
        """Do what the reply does not depend on, the quick and the urgent first."""
        if reply.briefing is not None:
            with self._tools_lock:
                self._record(reply.briefing, reply.is_current)
        match self.event.name:
            case "UserPromptSubmit" if not asks_to_save(self.event.prompt):
                self._saving.autosave()
            case "PostToolUse":
                # Only now, or the agent would have been given its own error back.
                self._saving.write_captured()
            case "Stop":
                self._saving.finish_turn()
            case "PreCompact":
                self._surfacing.start_afresh(compacting=True)
                self._saving.autosave(compacting=True)
            case "SessionEnd":
                self._saving.finish_turn()
                self._maintain()
        if reply.is_current:
            self._library.index.follow_commits(self.deadline.soon())

    def _record(self, briefing: Briefing, is_current: bool) -> None:
        """Note what the agent was given and has read, so that nothing comes twice."""
        is_tool = self.event.name in ("PreToolUse", "PostToolUse")
        if briefing.ids:
            self.log.note(f"gave {briefing.ids}")
        self._surfacing.record(briefing, self._use if is_tool and is_current else None)
        if is_tool:
            self._surfacing.record_rules(briefing, self._use, is_current=is_current)
        if is_current and is_tool:
            self._surfacing.allow_quick_checks(captures=self.settings.capture.enabled)
        elif is_current:
            self._surfacing.mark_rules_delivered()
        if read := self._surfacing.record_reads(self._use.read):
            self.log.note(f"read {read}")

    def _maintain(self) -> None:
        if self.settings.maintenance.at_session_end:
            from memtui.engine.upkeep import Maintenance

            self._refresh()
            self._library.index.follow_commits(self.deadline.soon())
            deadline = self.deadline.after(_MAINTENANCE_SHARE)
            report = Maintenance(self._library).run(deadline=deadline)
            done = report.summary or "nothing to do"
            self.log.note(
                f"maintenance: {done}" if report.complete else f"maintenance: {done} so far"
            )

    # What both need

    @cached_property
    def _surfacing(self) -> Surfacing:
        start = client_start(self.call, self.project.root.as_posix())
        return Surfacing(self._open.gate, self._open.startups, self.event.context_id, start)

    @cached_property
    def _use(self) -> ToolUse:
        on_read = not self.call.client.takes_text_before_tools
        return tool_use(self.event, self.project.root.as_posix(), rules_on_read=on_read)

    @cached_property
    def _open(self) -> OpenProject:
        return self.projects.of(self.project, self.settings)

    @property
    def _lock_file(self) -> Path:
        return self._library.store.folder / "tools.lock"

    @property
    def _library(self) -> Library:
        return self._open.gate.library
