"""Findings as the index keeps them between checks."""

import hashlib
import json
import re

from memtui.engine.base.memory import Memory
from memtui.engine.findings.finding import LINE_KINDS, Finding, Offer
from memtui.engine.findings.verdicts.verdict import Verdict
from memtui.engine.storage.tables.problems import ProblemRow

_MAX_TEXT = 500
_FIELDS = (
    *("kind", "evidence", "cause", "offers", "line", "cited", "spans", "historical"),
    *("target", "moved_to", "commit", "time", "subject", "uncommitted", "never_worked", "files"),
)


def finding_key(line: str, cited: str) -> str:
    """What a dismissal remembers. Stores hold these, so the recipe must not change."""
    return hashlib.sha256(f"{line.strip()}\n{cited}".encode(errors="replace")).hexdigest()[:20]


def to_row(finding: Finding) -> ProblemRow:
    values = {name: getattr(finding, name) for name in _FIELDS}
    values["verdict"] = finding.verdict and finding.verdict.to_json()
    return ProblemRow(finding.memory.id, finding.key, json.dumps(values))


def from_row(row: ProblemRow, memory: Memory) -> Finding | None:
    """Read a finding back from its row.

    None unless a check could have written the row, since an index can arrive with a clone.
    """
    try:
        values = json.loads(row.fields)
        values["spans"] = tuple((int(start), int(end)) for start, end in values["spans"])
        values["files"] = tuple(map(str, values["files"]))
        values["offers"] = tuple(map(Offer.from_json, values["offers"]))
        values["verdict"] = Verdict.from_json(values["verdict"])
        finding = Finding(memories=(memory,), key=row.key, **values)
        return finding if _is_well_formed(finding) else None
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError):
        return None


def _is_well_formed(finding: Finding) -> bool:
    if finding.kind == "audit" and finding.verdict is None:
        return False
    quoted = [finding.target, finding.moved_to, finding.cause]
    words = [finding.cited, *(offer.text for offer in finding.offers)]
    if not finding.verdict:  # an audit's are whole statements, which no agent is given
        quoted += words
    return (
        finding.kind in LINE_KINDS
        and all(isinstance(text, str) for text in words)
        and type(finding.line) is int
        and finding.line > 0
        and all(
            text.isprintable() and len(text) <= _MAX_TEXT and "`" not in text for text in quoted
        )
        and finding.evidence.isprintable()
        and len(finding.evidence) <= 3 * _MAX_TEXT
        and finding.subject.isprintable()
        and re.fullmatch("[0-9a-f]{0,64}", finding.commit or "") is not None
        and 0 <= (finding.time or 0) < 1e11
    )
