"""What the hook gives one agent as it works. Each memory is given once, and counted."""

import os
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from memtui.engine.base.clock import DAY
from memtui.engine.base.project import Project
from memtui.engine.config.loading import load_settings
from memtui.engine.recalling.briefing import Briefing
from memtui.engine.recalling.gate import Gate
from memtui.engine.recalling.quick_check import (
    FOLDERS_NOTE,
    FOLDERS_SECONDS,
    context_note,
    folders_note,
)
from memtui.engine.recalling.recall import Recall
from memtui.engine.recalling.startups import Startups
from memtui.engine.recalling.subjects import (
    ClientStart,
    RuleMatches,
    ToolUse,
    match_rules,
    subjects_of,
)
from memtui.engine.search.query import Filter
from memtui.engine.sources.discovery import list_files
from memtui.engine.sources.project_sources import find_sources, is_instruction_file
from memtui.engine.storage.tables.sessions import AgentEdit

if TYPE_CHECKING:
    from memtui.engine.recalling.rules import UnloadedRules

_KEPT_SECONDS = 30 * DAY
_MOST_READ_AHEAD = 150


@dataclass
class _ContextWindow:
    """What is in the agent's context window."""

    given: list[int] = field(default_factory=list)
    #: The files, folders and commands for which it has had its memories.
    covered: list[str] = field(default_factory=list)
    #: The keys of the rules' matches that it has had, from us or from its client.
    settled_rules: list[str] = field(default_factory=list)
    #: A rule's id, and a file in its scope that the client has opened.
    opened: list[tuple[int, str]] = field(default_factory=list)
    #: Constitutional memories may be missing from it, so the next prompt brings those that are.
    lacks_rules: bool = False
    #: Part of the conversation is gone from it, so the memory of that conversation may say
    #: something new.
    is_compacted: bool = False
    #: The memories that have been counted, which lasts through a compaction.
    counted_given: list[int] = field(default_factory=list)
    counted_read: list[int] = field(default_factory=list)


class Surfacing:
    """The `for_…` methods only choose. `record` notes what was then really given."""

    def __init__(self, gate: Gate, startups: Startups, context_id: str, start: ClientStart) -> None:
        self.library = gate.library
        self.recall = Recall(gate)
        self._startups = startups
        self._id = context_id
        self._start = start
        self._key = context_note(context_id)
        self._context = _ContextWindow(**self.library.sessions.note(self._key) or {})
        #: The rules that `for_rules` found nothing to give of.
        self._silent_rules: set[int] = set()

    def start_afresh(self, *, compacting: bool = False) -> None:
        """Forget what was given, as the context window is new or has been compacted."""
        self._context.is_compacted |= compacting
        self._context.given = []
        self._context.covered = []
        self._context.settled_rules = []
        self._context.opened = []
        self._context.lacks_rules = True
        self._save()

    def mark_rules_delivered(self) -> None:
        if self._context.lacks_rules:
            self._context.lacks_rules = False
            self._save()

    def for_start(self) -> Briefing:
        return self.recall.constitutional()

    def for_prompt(self, prompt: str, *, meaning: bool = False) -> Briefing:
        given = self._context.given
        rules = self.recall.constitutional().memories if self._context.lacks_rules else []
        briefing = Briefing([rule for rule in rules if rule.memory.id not in given])
        this_conversation = (
            Filter("session", (f"={self._id}",)),
            Filter("type", ("conversation",)),
        )
        own = () if self._context.is_compacted else self.library.matching(this_conversation)
        known = [*given, *own, *briefing.ids]
        briefing.memories += self.recall.on_prompt(
            prompt, already_given=known, meaning=meaning
        ).memories
        return briefing

    def for_tool(self, use: ToolUse, errors: list[str]) -> Briefing:
        given = self._context.given
        covered = self._context.covered
        briefing = self.recall.on_error(errors, already_given=given)
        subjects = subjects_of(use, self.library.root.as_posix())
        uncovered = {
            subject: closeness for subject, closeness in subjects.items() if subject not in covered
        }
        briefing.memories += self.recall.on_tool(
            uncovered, already_given=[*given, *briefing.ids]
        ).memories
        return briefing

    def for_rules(self, use: ToolUse) -> Briefing:
        """The rules for what a tool works on, unless the client has loaded them by now."""
        matches = self._match_rules(use)
        new = [match for match in matches.applying if match.key not in self._context.settled_rules]
        self._silent_rules = {match.id for match in new}
        if not (new and self.library.settings.agents.surface):
            return Briefing()
        opened = matches.opened | dict(self._context.opened)
        chosen = self._rules.choose(new, opened, self.library.settings.triggers.limit)
        self._silent_rules = {key for key, recalled in chosen.items() if recalled is None}
        return Briefing([recalled for recalled in chosen.values() if recalled])

    def prepare_for_tools(self, *, until: Callable[[], bool]) -> None:
        """Do beforehand what makes a first `for_rules` and `for_tool` slow. Nothing is recorded."""
        catalog = self.library.catalog
        if until() or not self.library.settings.agents.surface:
            return
        # A trial with the most cited file imports the code and compiles its patterns.
        cited = catalog.remember("most cited", lambda: tuple(catalog.label_counts("cites"))[:1])
        self.for_tool(ToolUse(cited), [])
        self.for_rules(ToolUse(cited))
        for file in self._startups.files[:_MOST_READ_AHEAD]:
            if until():
                return
            self._rules.prepare(file.id)

    def record_rules(self, briefing: Briefing, use: ToolUse, *, is_current: bool) -> None:
        """Note the rules that the agent now has. An index that lags may have hidden some."""
        context = self._context
        matches = self._match_rules(use)
        done = {*briefing.ids, *self._silent_rules} if is_current else set(briefing.ids)
        settled = {match.key for match in matches.applying if match.id in done}
        opened = matches.opened | dict(context.opened)
        if settled.difference(context.settled_rules) or len(opened) > len(context.opened):
            context.settled_rules = sorted(settled.union(context.settled_rules))
            context.opened = list(opened.items())
            self._save()

    def record(self, briefing: Briefing, use: ToolUse | None = None) -> None:
        context = self._context
        cited = (
            self.library.catalog.citers(subjects_of(use, self.library.root.as_posix()))
            if use
            else {}
        )
        if not (briefing.memories or cited.keys() - context.covered):
            return
        new = {
            r.memory.id: r.phrases
            for r in briefing.memories
            if r.memory.id not in context.counted_given
        }
        context.given = list(dict.fromkeys([*context.given, *briefing.ids]))
        context.covered = sorted({*context.covered, *cited})
        context.counted_given += new
        self._save()
        self.library.catalog.count_agent_use("given", new)

    def record_reads(self, paths: Iterable[str]) -> list[int]:
        """Count the memories among the files that the agent reads itself.

        Returns the ids of those newly counted.
        """
        ids = [
            self.library.get(str(self.library.root / path)).id
            for path in paths
            if self.library.catalog.is_memory(path)
        ]
        new = [
            memory_id
            for memory_id in dict.fromkeys(ids)
            if memory_id not in self._context.counted_read
        ]
        if new:
            self._context.counted_read += new
            self._save()
            self.library.catalog.count_agent_use("read", dict.fromkeys(new, ()))
        return new

    def record_edits(self, paths: Iterable[str], client: str, session: str) -> None:
        for path in paths:
            self.library.sessions.note_edit(
                path, AgentEdit(client, session, self.library.store.clock())
            )

    def allow_quick_checks(self, *, captures: bool) -> None:
        """Let `is_idle` answer for the next tool calls. The index must be up to date."""
        if self.library.settings.index.path:
            return
        catalog = self.library.catalog
        holders = catalog.remember(
            "holders", lambda: {os.path.dirname(file.path) for file in catalog.files()}
        )
        note = folders_note(self.library.root.as_posix(), holders - {""}, captures=captures)
        # What a client loads takes long to work out, and holds while these files are the same.
        note["rules"] = self._startups.version
        earlier = self.library.sessions.note(FOLDERS_NOTE) or {}
        note["loaded"] = earlier["loaded"] if earlier.get("rules") == note["rules"] else {}
        if self._start.key not in note["loaded"]:
            note["loaded"][self._start.key] = [
                file.id for file in self._startups.files if self._rules.is_loaded(file.path)
            ]
        self.library.sessions.keep_note(FOLDERS_NOTE, note, FOLDERS_SECONDS)

    @cached_property
    def _rules(self) -> "UnloadedRules":
        from memtui.engine.recalling.rules import UnloadedRules  # it imports the parser

        return UnloadedRules(self.recall, self._startups, self._start)

    def _match_rules(self, use: ToolUse) -> RuleMatches:
        return match_rules(use, self.library.root.as_posix(), self.library.catalog.rule_labels)

    def _save(self) -> None:
        self.library.sessions.keep_note(self._key, asdict(self._context), _KEPT_SECONDS)


def has_memories(project: Project) -> bool:
    """Whether there is any to give, found without making a store."""
    sources = find_sources(project, load_settings(project)[0])
    return not all(
        is_instruction_file(project, sources, path) for path in list_files(project, sources).files
    )
