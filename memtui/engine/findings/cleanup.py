"""Propose what to fix or remove, remember a review in progress, and apply what was chosen."""

import posixpath
import sys
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from memtui.engine.base.clock import DAY
from memtui.engine.base.formatting import first_few
from memtui.engine.base.memory import Memory
from memtui.engine.base.progress import counting, stage
from memtui.engine.editing.editor import Editor
from memtui.engine.findings import replacements
from memtui.engine.findings.actions import change_of, last_copies
from memtui.engine.findings.code.checks import Checks
from memtui.engine.findings.finders import (
    duplicate,
    empty,
    expired,
    repeated,
    similar,
    stale,
    superseded,
    unwanted,
)
from memtui.engine.findings.finding import ACTIONS, Action, Finding, Offer
from memtui.engine.findings.harm import reaches_of, sorted_by_harm
from memtui.engine.findings.likeness.topics import own_text
from memtui.engine.findings.proposal import Proposal
from memtui.engine.findings.review import Review
from memtui.engine.findings.rows import ReviewRow
from memtui.engine.findings.saved_reviews import review_from_json, review_to_json
from memtui.engine.findings.sharing import plan_sharing
from memtui.engine.findings.survey import Survey
from memtui.engine.git.repository import find_repository
from memtui.engine.history.change import Change
from memtui.engine.history.checkpoints.manager import Checkpoint, Checkpoints
from memtui.engine.history.operation import Operation, OperationKind
from memtui.engine.index.links.graph import Links
from memtui.engine.markdown.link_labels import PATH_LINK, WIKI_LINK
from memtui.engine.storage.tables.problems import dismissals
from memtui.engine.storage.tables.sessions import Sessions

#: The finders of whole memories. `duplicate` and `similar` pass over what those before them found.
_FINDERS = (superseded, empty, duplicate, similar, expired, unwanted, stale)

_REVIEW_NOTE = "cleanup-review"
_PREFERRED_NOTE = "cleanup-preferred"
_REVIEW_SECONDS = 30 * DAY
# In a larger store outside git, only the memories that link to others are read for the check.
_CHECK_ALL_UP_TO = 5000
_MOST_NAMED = 3
_MOST_WARNINGS = 8


class CleanupResult(NamedTuple):
    operation: Operation | None
    checkpoint: Checkpoint | None
    #: The ids of the memories that each action was applied to.
    applied: dict[Action, list[int]]
    #: The memories that were to be removed but stay, as the last copy of their text.
    spared: list[int]

    def to_json(self) -> dict[str, Any]:
        done = {words.done: self.applied.get(action, []) for action, words in ACTIONS.items()}
        return done | {
            "spared": self.spared,
            "operation": self.operation and self.operation.id,
            "checkpoint": self.checkpoint and self.checkpoint.name,
        }


class Cleanup:
    def __init__(
        self, editor: Editor, checks: Checks, checkpoints: Checkpoints, sessions: Sessions
    ) -> None:
        self.editor = editor
        self.checks = checks
        self.checkpoints = checkpoints
        self.sessions = sessions
        self.catalog = editor.catalog
        self.journal = editor.journal
        self.store = editor.store

    # Proposing

    @stage("Looking for what to clean up")
    def propose(
        self, *, lookalikes: bool = True, check: bool = True, among: Iterable[int] | None = None
    ) -> Proposal:
        """Run every finder. No memory changes.

        `lookalikes=False` skips the reason `similar`, which takes long. With `check=False` git is
        not asked, and `drifted` is what the last check found. `among` holds the ids of the
        memories to judge, as if there were no others.
        """
        if check:
            self.checks.run(self._worth_checking())
        ids = sorted(self.catalog.ids()) if among is None else list(among)
        survey = self.survey(self.catalog.memories(counting(ids, len(ids))))
        findings = [*self._line_findings(survey), *self._repeats(survey)]
        for finder in _FINDERS:
            if lookalikes or finder is not similar:
                findings += (one for one in finder.find(survey) if one.memory.id not in survey.kept)
        reaches = reaches_of(survey, findings)
        findings = sorted_by_harm(findings, reaches)
        coverage = self.checks.coverage(None if among is None else survey.memories)
        return Proposal(
            findings, reaches, survey.counting_since, survey.loads_are_meaningful, coverage
        )

    def old_topics(self, among: Iterable[int]) -> list[Finding]:
        """One finding for each group of old notes on one topic, which a person could merge."""
        survey = self.survey(self.catalog.memories(among))
        found = [*empty.find(survey), *duplicate.find(survey), *similar.find_old_topics(survey)]
        return [finding for finding in found if finding.kind == "similar"]

    def survey(self, memories: Iterable[Memory]) -> Survey:
        """What a finder needs in order to judge these memories."""
        return Survey(self.catalog, memories, self.sessions.note(_PREFERRED_NOTE) or ())

    def prefer(self, row: ReviewRow, memory: Memory) -> None:
        """Propose this memory, from now on, as the one of its copies that stays."""
        family = {member.id for finding in row.findings for member in finding.memories}
        others = [key for key in self.sessions.note(_PREFERRED_NOTE) or () if key not in family]
        self.sessions.keep_note(_PREFERRED_NOTE, [*others, memory.id], _REVIEW_SECONDS)

    def likely_replacement(self, row: ReviewRow) -> str:
        """Guess what has replaced the path or name that a row is about. It may be empty."""
        return replacements.likely_replacement(self.store.project, row.findings[0])

    def fixes_for(self, findings: Iterable[Finding], typed: str) -> dict[Finding, Offer]:
        """The offers that write a new path or name, as the user typed it, in each of
        these places.
        """
        return replacements.fixes_for(self.store.project, list(findings), typed)

    def own_text(self, memory_id: int) -> str:
        """A memory's indexed text, without a generator's template."""
        return own_text(self.catalog, memory_id)

    def backlinks(self, memory: Memory) -> list[Memory]:
        """The other memories that link to this one."""
        return self.catalog.memories(Links(self.catalog).backlinks(memory.id))

    def link_warnings(self, memories: list[Memory]) -> list[str]:
        """What to know before forgetting these: a sentence for each that another still links to."""
        links = Links(self.catalog)
        resolver = links.resolver()
        leaving = {memory.id for memory in memories}
        named = links.named_in_links() if len(memories) > _MOST_WARNINGS else leaving
        warnings = []
        for memory in memories:
            ids = set(links.backlinks(memory.id, resolver)) if memory.id in named else set()
            # An index loses its line in the same operation.
            source = resolver.source_of(memory.path) if ids else None
            index = source and source.index_path
            paths = sorted(
                one.path for one in self.catalog.memories(ids - leaving) if one.path != index
            )
            if paths:
                linking = first_few([posixpath.basename(path) for path in paths], _MOST_NAMED)
                warnings.append(
                    f"“{memory.title}” is linked from {linking}; that would lead nowhere."
                )
        if (more := len(warnings) - _MOST_WARNINGS) > 0:
            warnings[_MOST_WARNINGS:] = [f"The same goes for {more:,} more."]
        return warnings

    # Applying

    @stage("Working out the changes")
    def change(self, review: Review, kind: OperationKind = "cleanup") -> Change:
        """Exactly what `apply` would write."""
        return change_of(self.editor, self._without_last_copies(review), kind)

    def plan_sharing(self, findings: Iterable[Finding]) -> Change:
        """Dismiss these in their notes, where a commit takes that to teammates and to CI."""
        return plan_sharing(self.editor, self.checks, findings)

    def diff(self, review: Review) -> str:
        return self.change(review).diff()

    def cautions(self, review: Review) -> list[str]:
        """What is easy to overlook among many ticks, as sentences for the confirmation."""
        removed = review.memories_to("remove")
        cautions = self.link_warnings(removed)
        if protected := sum(memory.protected for memory in removed):
            cautions.append(f"Important, or another program's: {protected} of those to remove.")
        return cautions

    @stage("Working out the changes")
    def apply(self, review: Review, kind: OperationKind = "cleanup") -> CleanupResult:
        """Carry out every tick as one operation. A cleanup takes a checkpoint first."""
        with self.journal.writing():
            self.journal.refresh(None)
            done = self._without_last_copies(review)
            change = change_of(self.editor, done, kind)
            checkpoint = None
            if kind == "cleanup" and change.changes_files:
                checkpoint = self.checkpoints.create_automatic(kind, change.summary, refresh=False)
            operation = None if change.is_empty else self.journal.commit(change)
            if checkpoint:
                self.checkpoints.drop_surplus()
        # No file changed, so their findings are cached.
        if confirmed := done.memories_to("confirm"):
            self.checks.run({memory.id for memory in confirmed} & self.catalog.ids())
        applied = {action: [one.id for one in done.memories_to(action)] for action in done.counts()}
        spared = {finding.memory.id for finding in review.chosen if finding not in done.chosen}
        return CleanupResult(operation, checkpoint, applied, sorted(spared))

    # A review in progress

    def suspend(self, review: Review | None) -> None:
        """Remember a review, so that it can be resumed. None discards it."""
        saved = None if review is None else review_to_json(review)
        self.sessions.keep_note(_REVIEW_NOTE, saved, _REVIEW_SECONDS)

    def suspended(self, proposal: Proposal) -> Review | None:
        """The review that was left, without the ticks about what has changed since."""
        saved = self.sessions.note(_REVIEW_NOTE)
        return review_from_json(saved, proposal) if saved else None

    def _line_findings(self, survey: Survey) -> Iterator[Finding]:
        """What the last check found. Keeping a memory says nothing of what the code does later."""
        for finding in self.checks.findings():
            memory = finding.memory
            is_settled = memory.tier == "deprecated" and memory.id in survey.kept
            if memory.id in survey.memories and not is_settled:
                yield finding

    def _repeats(self, survey: Survey) -> Iterator[Finding]:
        hidden = dismissals(self.store)
        for finding in repeated.find(self.catalog):
            memory_id = finding.memory.id
            if memory_id in survey.memories and (memory_id, finding.key) not in hidden:
                yield finding

    def _without_last_copies(self, review: Review) -> Review:
        spared = last_copies(self.catalog, review)
        removals = {one for one in review.findings_to("remove") if one.memory.id in spared}
        return review.only(finding for finding in review.chosen if finding not in removals)

    def _worth_checking(self) -> set[int] | None:
        """The ids to check, or None for all. Without git's history, only links can be wrong."""
        if self.catalog.count() <= _CHECK_ALL_UP_TO or find_repository(self.store.project.root):
            return None
        links = self.catalog.labelled_between((WIKI_LINK, PATH_LINK), "", chr(sys.maxunicode))
        return {row[0] for row in links}
