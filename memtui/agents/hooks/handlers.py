"""What memtui does on each hook event. The quick and the urgent come first, since time may run out at any point."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path

from memtui.agents.clients.events import Json
from memtui.agents.clients.installed import hooked_events
from memtui.agents.hooks.call import HookCall
from memtui.agents.hooks.log import missed_start
from memtui.agents.hooks.paths import main_checkout, project_path, tool_use
from memtui.agents.project_root import find_root
from memtui.engine import EXPECTED_ERRORS, Library, StoreBusy, capturing, describe_error, load_settings
from memtui.engine.base.platform import file_lock
from memtui.engine.base.project import STORE_FOLDER, Project
from memtui.engine.capturing import Message, asks_to_save
from memtui.engine.recalling import Briefing, Gate, Surfacing, ToolUse, has_memories, screened

_LOCK_SECONDS = 0.2
# Indexing and reading a transcript stop this far into the time that is left, so that what follows them still fits.
_SLOW_WORK_SHARE = 0.3
# Nothing follows maintenance.
_MAINTENANCE_SHARE = 0.8
_LAST_LINES = 3


def respond(call: HookCall) -> None:
    root = find_root(call.given_root, *call.client.start_folders(call.event))
    call.root = str(root)
    with ExitStack() as libraries:
        responder = Responder(call, libraries)
        if not responder.should_skip_folder():
            responder.respond()
    call.is_finished = True


class Responder:
    def __init__(self, call: HookCall, libraries: ExitStack) -> None:
        self.call = call
        self.event = call.event
        self.root = Path(call.root)
        self._libraries = libraries

    def should_skip_folder(self) -> bool:
        """Whether only the user's own settings brought us to a folder that has no memories. It is left untouched."""
        if self.call.given_root or asks_to_save(self.event.prompt) or os.path.exists(self.root / STORE_FOLDER):
            return False
        client = self.call.client
        is_user_wide = hooked_events(client, Path(client.user_folder()))
        if not is_user_wide or (self.root != Path.home() and hooked_events(client, self.root / client.folder)):
            return False
        return not has_memories(Project(self.root))

    def respond(self) -> None:
        match self.event.name:
            case "SessionStart" | "SubagentStart":
                self._on_start()
            case "UserPromptSubmit":
                self._on_prompt(self.event.prompt)
            case "PreToolUse":
                self._on_tool()
            case "PostToolUse":
                self._on_result()
            case "Stop":
                self._finish_turn()
            case "PreCompact":
                self._surfacing.start_afresh(compacting=True)
                self._autosave(compacting=True)
            case "SessionEnd":
                self._finish_turn()
                self._maintain()

    def _on_start(self) -> None:
        if not self.event.is_resumed:
            self._surfacing.start_afresh()
        self._brief(self._surfacing.for_start)

    def _on_prompt(self, prompt: str) -> None:
        if os.path.exists(marker := missed_start(self.event.session)):
            self._surfacing.start_afresh()
            marker.unlink(missing_ok=True)
        if asks_to_save(prompt):
            self._save_as_asked()
            return
        if prompt and self._capture:
            with self._logging_errors():
                self._capture.asked(prompt)
        self._brief(lambda: self._surfacing.for_prompt(prompt))
        self._autosave()

    def _on_result(self) -> None:
        if self._capture:
            from memtui.agents.hooks.tool_results import capturable

            with self._logging_errors():
                for result in capturable(self.event, self._gate.library):
                    self._capture.saw(result)
        self._on_tool()  # before the write, or the agent would be given its own error back
        if self._capture:
            self._capture.write(self.call.after(_SLOW_WORK_SHARE))

    def _on_tool(self) -> None:
        library, client = self._gate.library, self.call.client
        use = tool_use(self.event, self.call.root, rules_on_read=not client.takes_text_before_tools)
        # An agent runs tools side by side, and each of their hooks would give the same memories.
        with file_lock(library.folder / "tools.lock"):
            self._surfacing.record_edits(use.written, client.title, self.event.session)
            if self._brief(lambda: self._surfacing.for_tool(use, self._errors), use):
                self._surfacing.allow_quick_checks(captures=library.settings.capture.enabled)
            if read := self._surfacing.record_reads(use.read):
                self.call.notes.append(f"read {read}")

    @cached_property
    def _errors(self) -> list[str]:
        """What a command that failed said about it."""
        tool = self.event.tool
        if not (tool and tool.kind == "shell" and tool.outcome == "failed"):
            return []
        output = capturing.sanitize(tool.output)
        last_lines = [line[:500] for line in output.strip().split("\n")[-_LAST_LINES:]]
        return list(dict.fromkeys([*capturing.error_lines(output, _LAST_LINES), *last_lines]))

    def _brief(self, choose: Callable[[], Briefing], use: ToolUse | None = None) -> bool:
        """Answer from the index as it is, and again if there was more to index. Returns whether it is up to date."""
        library, briefing = self._gate.library, Briefing()

        def answer() -> Briefing:
            chosen = choose().within(library.settings.agents.hook_characters)
            self.call.context = chosen.text
            return chosen

        with self._logging_errors():  # a corrupt index is replaced below
            briefing = answer()
        is_complete = False
        try:
            has_changed, is_complete = library.refresh_until(self.call.after(_SLOW_WORK_SHARE))
            if has_changed:
                self.call.notes.append("indexed")
                briefing = answer()
        finally:
            self.call.notes += [f"gave {briefing.ids}"] if briefing.ids else []
            self._surfacing.record(briefing, use if is_complete else None)
        if is_complete and not use:
            self._surfacing.has_all_rules()
        return is_complete

    def _save_as_asked(self) -> None:
        call = self.call
        if not call.client.has_transcript:
            call.context = f"memtui cannot read this {call.client.title} conversation. Save it with memory_save."
            return
        call.context = "memtui has not finished saving this conversation, and will do so when this turn ends."
        try:
            memory = self._conversation(self._gate).advance(call.after(_SLOW_WORK_SHARE), asked=True)
        except StoreBusy:
            return
        except EXPECTED_ERRORS as error:
            call.context = f"memtui could not save this conversation. {screened(describe_error(error))}"
            raise
        if memory:
            call.context = f"memtui saved this conversation as memory #{memory.id}, in {screened(memory.path)}."
            call.notes.append(f"saved {memory.id}")

    def _finish_turn(self) -> None:
        if self._capture:
            with self._logging_errors():
                self._capture.answered(self.event.answer)
                self._capture.write(self.call.after(_SLOW_WORK_SHARE))
                self._capture.write_leftovers(self.call.after(_SLOW_WORK_SHARE))
        self._autosave()

    def _autosave(self, *, compacting: bool = False) -> None:
        if os.path.isfile(self.event.transcript):  # a new session has none yet
            for gate in dict.fromkeys((self._gate, self._main_checkout_gate)):
                with self._logging_errors():
                    self._conversation(gate).advance(self.call.after(_SLOW_WORK_SHARE), compacting=compacting)

    def _maintain(self) -> None:
        library = self._gate.library
        if library.settings.maintenance.at_session_end:
            from memtui.engine.upkeep import Maintenance

            library.refresh_until(self.call.after(_SLOW_WORK_SHARE))
            report = Maintenance(library).run(deadline=self.call.after(_MAINTENANCE_SHARE))
            self.call.notes.append(
                f"maintenance: {report.summary or 'nothing to do'}{'' if report.complete else ' so far'}"
            )

    @cached_property
    def _gate(self) -> Gate:
        return self._open(self.root)

    @cached_property
    def _main_checkout_gate(self) -> Gate:
        """For automatic memories. Git does not carry them, so in a worktree they would be deleted with it."""
        main = main_checkout(self.call.root)
        return self._open(Path(main)) if main else self._gate

    @cached_property
    def _surfacing(self) -> Surfacing:
        return Surfacing(self._gate, self.event.context_id)

    @cached_property
    def _capture(self) -> "capturing.Capture | None":
        is_on = self.call.capture or self._gate.library.settings.capture.enabled or self._has_capture_hooks()
        return capturing.Capture(self._main_checkout_gate, self.event.session) if is_on else None

    def _has_capture_hooks(self) -> bool:
        """In Claude Code, the hook on tool results is what turns capture on, for the other events too."""
        client = self.call.client
        folders = (self.root / client.folder, Path(client.user_folder())) if client.name == "claude" else ()
        return any("PostToolUse" in hooked_events(client, folder) for folder in folders)

    def _conversation(self, gate: Gate) -> "capturing.Conversation":
        def message(record: Json) -> Message | None:
            said = self.call.client.message(record)
            files = (project_path(self.call.root, file, self.event.cwd) for file in (said.files if said else ()))
            return said and said._replace(files=tuple(file for file in files if not os.path.isabs(file)))

        transcript = capturing.Transcript(Path(self.event.transcript), message)
        return capturing.Conversation(gate, self.event.session, transcript, autosave=gate is self._main_checkout_gate)

    def _open(self, root: Path) -> Gate:
        settings, notices = load_settings(Project(root))
        self.call.seconds = settings.agents.hook_seconds
        settings.limits.lock_seconds = min(settings.limits.lock_seconds, _LOCK_SECONDS)
        library = self._libraries.enter_context(Library.open(root, refresh=False, actor="hook", settings=settings))
        self._libraries.callback(lambda: self.call.notes.extend([*notices, *library.take_notices()][:3]))
        return Gate(library, self.call.scope)

    @contextmanager
    def _logging_errors(self) -> Iterator[None]:
        """Log a job's failure, so that the other jobs still run."""
        try:
            yield
        except EXPECTED_ERRORS as error:
            self.call.notes.append(describe_error(error))
