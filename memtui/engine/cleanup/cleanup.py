"""Propose memories to remove, remember a review in progress, and apply what was decided."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from memtui.engine.base.clock import DAY
from memtui.engine.base.errors import InvalidInput, did_you_mean
from memtui.engine.base.memory import PROTECTED_TIERS
from memtui.engine.checkpoints.checkpoints import Checkpoint, Checkpoints
from memtui.engine.cleanup.candidates import REASONS, Candidate, CandidateFinder
from memtui.engine.cleanup.topics import own_text
from memtui.engine.editing.editor import Editor
from memtui.engine.journal.plan import Operation, Plan, RowWrite
from memtui.engine.storage.sessions import Sessions

#: What a review can decide, and the word for having done it.
DECISIONS = {"remove": "removed", "keep": "kept", "deprecate": "deprecated", "promote": "promoted"}

_REVIEW_NOTE = "cleanup-review"
_REVIEW_SECONDS = 30 * DAY


@dataclass
class Proposal:
    candidates: list[Candidate]
    #: When loads were first counted.
    counting_since: float
    #: Whether they have been counted for long enough that `stale` belongs to "everything".
    stale_is_meaningful: bool

    def reasons(self, chosen: Iterable[str] = ()) -> list[str]:
        """The chosen reasons, or those that "everything" stands for."""
        wanted = list(chosen)
        for reason in wanted:
            if reason not in REASONS:
                raise InvalidInput(
                    f"Unknown reason {reason!r}: use {', '.join(REASONS)}.{did_you_mean(reason, REASONS)}"
                )
        return wanted or [reason for reason in REASONS if reason != "stale" or self.stale_is_meaningful]

    def select(self, chosen: Iterable[str] = ()) -> list[Candidate]:
        reasons = set(self.reasons(chosen))
        return [candidate for candidate in self.candidates if reasons & candidate.reasons.keys()]

    def removable_in_bulk(self, chosen: Iterable[str] = ()) -> list[Candidate]:
        reasons = set(self.reasons(chosen)) - {"similar"}
        picked = [c for c in self.candidates if reasons & c.reasons.keys() and not c.protected]
        survivors = {c.twin.id for c in picked if c.twin and "duplicate" in reasons & c.reasons.keys()}
        return [candidate for candidate in picked if candidate.memory.id not in survivors]


@dataclass
class Review:
    """Decisions about candidates. Nothing happens to a memory until they are applied."""

    candidates: list[Candidate]
    #: The reasons that it covers; none means everything.
    reasons: list[str] = field(default_factory=list)
    decisions: dict[int, str] = field(default_factory=dict)
    position: int = 0

    @classmethod
    def deciding_all(cls, candidates: list[Candidate], decision: str, reasons: Iterable[str] = ()) -> "Review":
        """What may only be removed one by one is left undecided."""
        decided = (c for c in candidates if not (decision == "remove" and c.review_only))
        return cls(candidates, list(reasons), {candidate.memory.id: decision for candidate in decided})

    def counts(self) -> dict[str, int]:
        tally = Counter(self.decisions.values())
        return {decision: tally[decision] for decision in DECISIONS if tally[decision]}


class CleanupResult(NamedTuple):
    operation: Operation | None
    checkpoint: Checkpoint | None
    #: The ids that each decision was applied to.
    applied: dict[str, list[int]]
    #: The memories that were to be removed but stay, as the last copy of their text.
    spared: list[int]

    def to_json(self) -> dict[str, Any]:
        done = {past: self.applied.get(decision, []) for decision, past in DECISIONS.items()}
        operation, checkpoint = self.operation and self.operation.id, self.checkpoint and self.checkpoint.name
        return done | {"spared": self.spared, "operation": operation, "checkpoint": checkpoint}


class Cleanup:
    def __init__(self, editor: Editor, checkpoints: Checkpoints, sessions: Sessions) -> None:
        self.editor = editor
        self.checkpoints = checkpoints
        self.sessions = sessions
        self.catalog = editor.catalog
        self.journal = editor.journal
        self.store = editor.store

    def propose(self, *, lookalikes: bool = True) -> Proposal:
        """Changes nothing. `lookalikes=False` skips the reason `similar`, which takes the longest."""
        finder = CandidateFinder(self.catalog)
        return Proposal(finder.find(lookalikes=lookalikes), finder.counting_since, finder.loads_are_meaningful)

    def finder(self, among: Iterable[int] | None = None) -> CandidateFinder:
        """Judges these memories as if there were no others."""
        return CandidateFinder(self.catalog, among)

    def own_text(self, memory_id: int) -> str:
        return own_text(self.catalog, memory_id)

    def apply(self, review: Review) -> CleanupResult:
        """Take a checkpoint, then carry out every decision as one operation."""
        with self.journal.writing():
            self.journal.refresh(None)
            chosen = {
                decision: [c for c in review.candidates if review.decisions.get(c.memory.id) == decision]
                for decision in DECISIONS
            }
            spared = self._last_copies(chosen["remove"], review.reasons)
            memories = {key: [c.memory for c in group if c.memory.id not in spared] for key, group in chosen.items()}
            applied = {decision: [memory.id for memory in group] for decision, group in memories.items() if group}
            plan = Plan(
                "cleanup", "Cleanup: " + ", ".join(f"{DECISIONS[key]} {len(ids)}" for key, ids in applied.items())
            )
            self.editor.plan_removal(plan, memories["remove"])
            until = self.store.clock() + self.store.settings.cleanup.keep_days * DAY
            for memory in memories["deprecate"]:
                self.editor.plan_change(plan, memory, {"tier": "deprecated"})
            for memory in memories["promote"]:
                if memory.tier not in PROTECTED_TIERS:
                    self.editor.plan_change(plan, memory, {"tier": "important"})
            plan.rows += [RowWrite.usage(m.id, kept_until=until) for m in (*memories["keep"], *memories["promote"])]
            checkpoint = (
                self.checkpoints.create_automatic("cleanup", plan.summary, refresh=False) if plan.files else None
            )
            operation = self.journal.commit(plan) if plan.files or plan.rows else None
            self.checkpoints.drop_surplus()
        return CleanupResult(operation, checkpoint, applied, sorted(spared))

    def suspend(self, review: Review | None) -> None:
        """Remember a review, so that it can be resumed; None discards it."""
        note = review and {
            "reasons": review.reasons,
            "at": review.candidates[review.position].memory.id if review.position < len(review.candidates) else None,
            "decided": [
                (c.memory.id, c.memory.hash, review.decisions[c.memory.id])
                for c in review.candidates
                if c.memory.id in review.decisions
            ],
        }
        self.sessions.keep_note(_REVIEW_NOTE, note, _REVIEW_SECONDS)

    def suspended(self, proposal: Proposal) -> Review | None:
        """The review that was left. A decision about a memory that has changed since no longer holds."""
        note = self.sessions.note(_REVIEW_NOTE)
        candidates = proposal.select(note["reasons"]) if note else []
        if not candidates:
            return None
        hashes = {candidate.memory.id: candidate.memory.hash for candidate in candidates}
        decisions = {key: decision for key, digest, decision in note["decided"] if hashes.get(key) == digest}
        undecided = (position for position, key in enumerate(hashes) if key not in decisions)
        position = list(hashes).index(note["at"]) if note["at"] in hashes else next(undecided, len(candidates))
        return Review(candidates, note["reasons"], decisions, position)

    def _last_copies(self, removals: list[Candidate], reasons: list[str]) -> set[int]:
        """Checked now, against the files as they are: the survivor may have gone since it was chosen."""
        doomed = {candidate.memory.id for candidate in removals}
        as_copies = {
            c.memory.id for c in removals if "duplicate" in c.reasons and (not reasons or "duplicate" in reasons)
        }
        spared = set(as_copies)  # one that is in no group any more is the only copy left
        for group in CandidateFinder(self.catalog).duplicate_groups() if as_copies else ():
            ids = [memory.id for memory in group]
            spared.difference_update(ids)
            if doomed.issuperset(ids) and as_copies.intersection(ids):
                spared.add(ids[0])
        return spared
