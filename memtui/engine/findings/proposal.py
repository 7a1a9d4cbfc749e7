"""All the findings about a store's memories, to be filtered by reason."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from memtui.engine.base.errors import InvalidInput, did_you_mean
from memtui.engine.findings.code.report import Coverage, in_few_words
from memtui.engine.findings.finding import COPY_KINDS, Finding, Reason
from memtui.engine.findings.rows import ReviewRow, gather_rows

#: Each reason, and what it means. The most harmful comes first.
REASONS: dict[Reason, str] = {
    "drifted": "Cites code or notes that have moved or gone; never removed in bulk",
    "superseded": "Says that it is replaced; never removed in bulk",
    "duplicate": "The same text as another memory, apart from template; one copy always stays",
    "similar": "A near-copy, a possible conflict, or the same topic; never removed in bulk",
    "empty": "Nothing but template",
    "expired": "Past the time to live that its author set",
    "temporary": "Marked temporary, and its time is up",
    "deprecated": "Marked deprecated",
    "low-confidence": "Voted down",
    "stale": "Old and seldom used",
}


#: These need a person's judgement, so no finder offers to remove a memory for them in bulk.
REVIEW_ONLY = frozenset({"drifted", "superseded", "similar"})


@dataclass
class Proposal:
    #: Those of one memory stand together, and the most harmful come first.
    findings: list[Finding]
    #: How likely each memory is to reach an agent, by id.
    reaches: Mapping[int, float]
    #: When loads were first counted.
    counting_since: float
    #: Whether they have been counted for long enough that `stale` belongs to "everything".
    stale_is_meaningful: bool
    coverage: Coverage

    def reasons(self, chosen: Iterable[str] = ()) -> list[str]:
        """The chosen reasons, or those that "everything" stands for."""
        if wanted := known_reasons(chosen):
            return wanted
        return [reason for reason in REASONS if reason != "stale" or self.stale_is_meaningful]

    def select(self, chosen: Iterable[str] = ()) -> list[Finding]:
        reasons = set(self.reasons(chosen))
        return [finding for finding in self.findings if finding.reason in reasons]

    def rows(self, chosen: Iterable[str] = ()) -> list[ReviewRow]:
        """The decisions that wait, the most harmful first."""
        reasons = self.reasons(chosen)
        # Age says too little to fill a list that has other things to say.
        return gather_rows(self.select(reasons), self.reaches, fold_stale=len(reasons) > 1)

    def count(self) -> int:
        """How many findings the rows hold."""
        return sum(len(row.findings) for row in self.rows())

    def removable_in_bulk(self, chosen: Iterable[str] = ()) -> list[Finding]:
        """One finding for each memory that may go without a look at it."""
        sure = [finding for finding in self.select(chosen) if finding.is_sure_of("remove")]
        survivors = {finding.memories[1].id for finding in sure if finding.kind == "duplicate"}
        removable: dict[int, Finding] = {}
        for finding in sure:
            if finding.memory.id not in survivors:
                removable.setdefault(finding.memory.id, finding)
        return list(removable.values())

    def candidates_json(self, chosen: Iterable[str] = ()) -> list[dict[str, Any]]:
        """One entry for each memory that has a finding of these reasons, with all its reasons."""
        reasons = set(self.reasons(chosen))
        in_bulk = {finding.memory.id for finding in self.removable_in_bulk(reasons)}
        groups = self._groups()
        candidates = []
        for memory_id, own in groupby(self.findings, key=lambda finding: finding.memory.id):
            candidate = _candidate_json(list(own))
            if not reasons.isdisjoint(candidate["reasons"]):
                candidate["group"] = groups.get(memory_id)
                candidate["bulk"] = memory_id in in_bulk
                candidates.append(candidate)
        return candidates

    def _groups(self) -> dict[int, str]:
        """For each memory, the key of its family of copies, else of its largest shared row."""
        rows = self.rows(["drifted", *COPY_KINDS])
        shared = [row for row in rows if row.stays or len(row.memories) > 1]
        shared.sort(key=lambda row: (row.stays is not None, len(row.memories)))
        return {memory.id: row.key for row in shared for memory in row.memories}


def known_reasons(chosen: Iterable[str]) -> list[str]:
    """The reasons as a list. Raises `InvalidInput` for one that is misspelt."""
    reasons = list(chosen)
    for reason in reasons:
        if reason not in REASONS:
            hint = did_you_mean(reason, REASONS)
            raise InvalidInput(f"Unknown reason {reason!r}: use {', '.join(REASONS)}.{hint}")
    return reasons


def _candidate_json(findings: list[Finding]) -> dict[str, Any]:
    memory = findings[0].memory
    evidence = {finding.reason: finding.evidence for finding in findings}
    if "drifted" in evidence:
        evidence["drifted"] = in_few_words(
            one.evidence for one in findings if one.reason == "drifted"
        )
    twin = None
    successor = None
    for finding in findings:
        if finding.kind in COPY_KINDS:
            twin = finding.memories[1].id
        elif finding.kind == "superseded" and finding.other:
            successor = finding.other.id
    return {
        "id": memory.id,
        "path": memory.path,
        "title": memory.title,
        "tier": memory.tier,
        "reasons": list(evidence),
        "evidence": evidence,
        "twin": twin,
        "successor": successor,
    }
