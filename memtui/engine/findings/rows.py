"""Gather findings by their cause into the rows of a review, so that each cause is decided once."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from memtui.engine.base.formatting import counted
from memtui.engine.base.memory import Memory
from memtui.engine.findings.code.report import in_few_words
from memtui.engine.findings.finding import (
    ACTIONS,
    COPY_KINDS,
    MEMORY_ACTIONS,
    Action,
    Finding,
    Reason,
    by_memory,
)
from memtui.engine.findings.harm import harm_of

_COMMIT_TYPE = re.compile(r"^\w+(?:\([^()]*\))?!?: ")


@dataclass(slots=True, eq=False)
class ReviewRow:
    """The findings of one cause."""

    #: Stays the same while the cause does.
    key: str
    #: The reason that it is listed under.
    reason: Reason
    title: str
    findings: list[Finding]
    #: For copies: the one that stays.
    stays: Memory | None = None

    @property
    def memories(self) -> list[Memory]:
        """The memories at fault, each once."""
        return list({finding.memory.id: finding.memory for finding in self.findings}.values())

    @property
    def historical(self) -> bool:
        """Whether all of its findings are in records of past work."""
        return all(finding.historical for finding in self.findings)

    @property
    def proposed(self) -> Action | None:
        """The action that is proposed for the first finding that has one."""
        for finding in self.findings:
            if finding.proposed:
                return finding.proposed.action
        return None

    @property
    def actions(self) -> list[Action]:
        """The actions that fit any of its findings, the proposed one first."""
        fitting = {action for finding in self.findings for action in finding.actions}
        if self.reason == "drifted" and len(self.memories) > 1:
            fitting -= MEMORY_ACTIONS  # one dead name is no reason to drop many notes
        actions = [action for action in ACTIONS if action in fitting]
        proposed = self.proposed
        return sorted(actions, key=lambda action: action != proposed)

    def evidence_by_memory(self) -> Iterator[tuple[Memory, str]]:
        """Each memory at fault, and in a few words why it is in this row."""
        for findings in by_memory(self.findings).values():
            yield findings[0].memory, in_few_words(finding.evidence for finding in findings)


def gather_rows(
    findings: list[Finding], reaches: Mapping[int, float], *, fold_stale: bool
) -> list[ReviewRow]:
    """The rows for these findings: the most harmful first, then records of past work, then age.

    With `fold_stale`, the memories that are only old are one row.
    """
    rows = [
        *_drift_rows([finding for finding in findings if finding.reason == "drifted"]),
        *_copy_rows([finding for finding in findings if finding.kind in COPY_KINDS]),
    ]
    of_memories = by_memory(finding for finding in findings if finding.kind != "stale")
    empty = []
    for own in of_memories.values():
        finding = _leading(own)
        if finding and finding.kind == "empty" and not finding.memory.protected:
            empty.append(finding)
        elif finding:
            rows.append(_single(finding))
    rows += _folded(empty, "memories that say nothing")
    rows.sort(key=lambda row: (row.historical, -harm_of(row.findings, reaches)))

    only_old = [finding for finding in findings if finding.memory.id not in of_memories]
    if fold_stale:
        return rows + _folded(only_old, "old memories, seldom used")
    return rows + [_single(finding) for finding in only_old]


def _leading(findings: list[Finding]) -> Finding | None:
    """The finding of a memory that gets a row to itself, if any. They are given worst first."""
    kinds = {finding.kind for finding in findings}
    for finding in findings:
        if finding.reason == "drifted" or finding.kind in COPY_KINDS:
            continue
        if finding.kind == "superseded":
            if "deprecated" not in kinds:
                return finding
        elif kinds.isdisjoint(COPY_KINDS):  # otherwise its family's row decides
            return finding
    return None


def _single(finding: Finding) -> ReviewRow:
    memory = finding.memory
    return ReviewRow(f"{finding.kind}:{memory.id}", finding.reason, memory.title, [finding])


def _folded(findings: list[Finding], what: str) -> list[ReviewRow]:
    if len(findings) < 2:
        return [_single(finding) for finding in findings]
    reason = findings[0].reason
    return [ReviewRow(reason, reason, f"{len(findings):,} {what}", findings)]


def _copy_rows(findings: list[Finding]) -> Iterator[ReviewRow]:
    """One row for each family. An exact copy of a near-copy belongs to that one's family."""
    better = {finding.memory.id: finding.memories[1] for finding in findings}
    rows: dict[int, ReviewRow] = {}
    for finding in findings:
        best = better.get(finding.memories[1].id, finding.memories[1])
        if best.id not in rows:
            rows[best.id] = ReviewRow(f"copies:{best.id}", "duplicate", best.title, [], best)
        rows[best.id].findings.append(finding)
        if finding.kind == "similar":
            rows[best.id].reason = "similar"
    yield from rows.values()


def _drift_rows(findings: list[Finding]) -> Iterator[ReviewRow]:
    """One row for each commit. Commits that each broke only the same thing share a row.

    Without a commit, it is one row for each thing that several notes cite, else for each note.
    The links that never worked share a row, since no commit broke them.
    """
    causes_of_commit: dict[str | None, set[str]] = defaultdict(set)
    notes_of_cause: dict[str, set[int]] = defaultdict(set)
    for finding in findings:
        if finding.kind != "line" and not finding.never_worked:
            causes_of_commit[finding.commit].add(finding.cause)
        notes_of_cause[finding.cause].add(finding.memory.id)

    by_key: dict[str, list[Finding]] = defaultdict(list)
    for finding in findings:
        if finding.kind == "line":  # each matters little, and every edit of a file shifts some
            key = "lines"
        elif finding.never_worked:
            key = "never-worked"
        elif finding.verdict or finding.kind in ("unloaded", "repeated"):
            key = finding.cause
        elif finding.commit and len(causes_of_commit[finding.commit]) > 1:
            key = f"commit:{finding.commit}"
        elif finding.commit or len(notes_of_cause[finding.cause]) > 1:
            key = finding.cause
        else:
            key = f"drifted:{finding.memory.id}"
        by_key[key].append(finding)

    for key, own in by_key.items():
        own.sort(key=lambda finding: finding.historical)
        yield ReviewRow(key, "drifted", _title(own), own)


def _title(findings: list[Finding]) -> str:
    first = findings[0]
    if first.kind == "line":
        return f"{counted(len(findings), 'line number')} shifted"
    if first.never_worked:
        return f"{counted(len(findings), 'link')} to nowhere"
    if first.kind == "unloaded":
        files = len(by_memory(findings))
        name = posixpath.basename(first.memory.path) if files == 1 else counted(files, "file")
        return f"{name}: not all is loaded"
    if first.kind == "repeated":
        return f"{posixpath.basename(first.memory.path)}: loaded twice"
    if first.verdict:
        authors = dict.fromkeys(one.verdict.author for one in findings if one.verdict)
        return f"{posixpath.basename(first.memory.path)}: false, says {', '.join(authors)}"
    things = len({finding.cause for finding in findings})
    if things == 1:
        return _title_of_one_thing(findings)
    if not first.commit:
        return first.memory.title
    folders = {posixpath.dirname(finding.moved_to) for finding in findings}
    if len(folders) == 1 and "" not in folders:
        return f"{counted(things, 'path')} moved to {_last_folders(folders.pop())}"
    subject = _COMMIT_TYPE.sub("", first.subject) or first.commit[:7]
    return f"{counted(things, _noun(findings))} {_fate(findings)}: {subject}"


def _title_of_one_thing(findings: list[Finding]) -> str:
    first = findings[0]
    if not first.spans:  # no words are at fault: the memory lacks something
        return first.memory.title
    kind, _, name = first.cause.partition(":")
    if kind == "version":
        return (
            f"{name} {first.cited} is now {first.suggestion}"
            if first.suggestion
            else f"{name} has changed"
        )
    if kind == "dependency":
        return f"{name} was dropped"
    if kind == "path":
        is_folder = any(finding.target.startswith(f"{name}/") for finding in findings)
        name = _last_folders(name) if is_folder else posixpath.basename(name)
    if any(finding.moved_to for finding in findings):
        return f"{name} has moved"
    if any(finding.suggestion for finding in findings):
        return f"{name} was renamed"
    return f"{name} is gone"


def _noun(findings: list[Finding]) -> str:
    if all(finding.kind == "link" and not finding.moved_to for finding in findings):
        return "link"
    if all(finding.kind == "version" for finding in findings):
        return "version"
    if all(finding.target for finding in findings):
        return "path"
    return "thing" if any(finding.target for finding in findings) else "name"


def _fate(findings: list[Finding]) -> str:
    if any(finding.kind == "version" for finding in findings):
        return "changed"
    live_on = [bool(finding.moved_to or finding.suggestion) for finding in findings]
    if all(live_on):
        return "moved" if all(finding.moved_to for finding in findings) else "renamed"
    if any(live_on):
        return "moved or gone"
    return "broken" if all(finding.kind == "link" for finding in findings) else "gone"


def _last_folders(path: str) -> str:
    return "/".join(path.split("/")[-2:]) + "/"
