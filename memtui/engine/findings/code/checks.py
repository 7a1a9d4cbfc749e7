"""Check memories against the code, and read the cached findings."""

import json
import os
from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

from memtui.engine.base.memory import Ref
from memtui.engine.base.progress import stage
from memtui.engine.findings.code.cache import from_row
from memtui.engine.findings.code.report import (
    UNCHECKED_REASONS,
    CheckReport,
    Coverage,
    UncheckedReason,
    in_few_words,
)
from memtui.engine.findings.finding import Finding
from memtui.engine.git.repository import find_repository
from memtui.engine.storage.catalog import Catalog
from memtui.engine.storage.tables import problems as tables, verdicts

# A search or a hook reads only what is cached, and has no time to import the parser, the journal or
# git.
if TYPE_CHECKING:
    from memtui.engine.findings.code.running import Progress
    from memtui.engine.findings.code.successors import Supersession
    from memtui.engine.markdown.citations import Citation


class Checks:
    """The checks of one project. Only `run` starts git.

    Nothing here is screened: what goes to an agent must pass the gate first."""

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self.store = catalog.store

    @stage("Checking")
    def run(
        self,
        refs: Iterable[Ref] | None = None,
        *,
        since: str | None = None,
        staged: bool = True,
        progress: "Progress | None" = None,
    ) -> CheckReport:
        """Check these memories, or all.

        A memory is read again only if something that it rests on has changed.

        With `since`, a git revision, the report holds only what later commits and uncommitted
        changes broke. If anything is staged, the memories are then judged as the next commit has
        them, unless `staged` is false.
        """
        from memtui.engine.findings.code.guard import Guard
        from memtui.engine.findings.code.running import Run

        ids = self.catalog.ids() if refs is None else {self.catalog.get(ref).id for ref in refs}
        ids = ids - self.catalog.user_note_ids()  # they are about no one project's code
        run = Run(self.catalog)
        guard = None if since is None else Guard(run, since)
        run.update(ids, progress, lines=guard is None)
        commit = guard.next_commit if guard and staged and not run.failure else None
        as_staged = run.check_as_staged(ids, commit, progress) if commit else []
        as_on_disk = ids - {note.memory.id for note in as_staged}
        found = self.findings(as_on_disk, dismissed=True)
        unchecked = Counter(self.unchecked(as_on_disk))
        statements, judged, unread = self.coverage(as_on_disk)
        hidden = {pair for pair in tables.dismissals(self.store) if pair[0] in as_on_disk}
        hidden |= tables.own_dismissals(self.store)
        for note in as_staged:
            found += note.findings
            unchecked += note.unchecked
            its_statements, its_judged = note.coverage()
            statements, judged = statements + its_statements, judged + its_judged
            hidden.update((note.memory.id, key) for key in note.dismissed)
        found.sort(key=lambda finding: finding.memory.path)
        problems = [problem for problem in found if (problem.memory.id, problem.key) not in hidden]
        report = CheckReport(
            problems, len(ids), dict(unchecked), dismissed=len(found) - len(problems)
        )
        if run.repository:
            report.folder = run.repository.relative(self.store.project.root)
        report.coverage = Coverage(statements, judged, unread)
        if guard:
            report.obstacle = guard.obstacle(unchecked)
            report.findings = guard.new_among(problems)
            report.unstaged = sorted(
                {problem.memory.path for problem in report.findings}
                & set(commit.texts if commit else ())
            )
        elif run.failure and run.failure.reason != "not-installed":
            self.store.notices.append(f"Memories were not checked against the code: {run.failure}")
        return report

    def inputs(self) -> object:
        """A value that changes when a check could find something new.

        It reads a few files, and starts no process.
        """
        repository = find_repository(self.store.project.root)
        staged = repository.git_dir / "index" if repository else None
        staged_at = os.path.getmtime(staged) if staged and os.path.exists(staged) else None
        code = repository and repository.fingerprint(), staged_at
        return self.catalog.version, code, verdicts.version(self.store)

    # What is cached

    def findings(
        self, ids: Iterable[int] | None = None, *, dismissed: bool = False
    ) -> list[Finding]:
        """What the last check found, by path and line.

        A memory that has been edited since has none until the next.
        """
        rows = tables.problem_rows(self.store, ids)
        hidden = tables.dismissals(self.store) if rows and not dismissed else set()
        shown = [row for row in rows if (row.memory_id, row.key) not in hidden]
        ids = {row.memory_id for row in shown}
        memories = {memory.id: memory for memory in self.catalog.memories(ids)} if ids else {}
        found = (
            from_row(row, memories[row.memory_id]) for row in shown if row.memory_id in memories
        )
        return [problem for problem in found if problem]

    def unchecked(self, ids: set[int] | None = None) -> dict[UncheckedReason, int]:
        """How many citations the last check could not judge, for each reason."""
        counts: Counter[UncheckedReason] = Counter()
        for memory_id, text in tables.unchecked(self.store).items():
            if ids is None or memory_id in ids:
                with suppress(ValueError, TypeError, AttributeError):
                    values = json.loads(text)
                    counts.update(
                        {reason: int(values.get(reason, 0)) for reason in UNCHECKED_REASONS}
                    )
        return dict(+counts)

    def coverage(self, ids: Collection[int] | None = None) -> Coverage:
        """How much of these memories, or of all, the last check could judge."""
        read, statements, checked = tables.coverage(self.store, ids)
        user_notes = self.catalog.user_note_ids()
        memories = (
            self.catalog.count() - len(user_notes) if ids is None else len(set(ids) - user_notes)
        )
        return Coverage(statements, checked, unread=memories - read)

    def drifted(self) -> set[int]:
        """The ids of the memories that have a problem."""
        return tables.drifted_ids(self.store)

    @property
    def version(self) -> object:
        """Differs after a check that had something to do, and after a dismissal."""
        return tables.version(self.store)

    # What the index knows with no check

    def superseded(self) -> set[int]:
        """The ids of the memories that say they are replaced."""
        return self.catalog.labelled("is", "superseded")

    def supersession(self, memory_id: int) -> "Supersession | None":
        """Where a memory says that it is replaced, and by what.

        Only such a memory's file is read.
        """
        if "superseded" not in self.catalog.labels_of(memory_id, ["is"]):
            return None
        from memtui.engine.findings.code.successors import supersession_of

        return supersession_of(self.catalog, self.catalog.get(memory_id))

    def warning(self, memory_id: int, shown: str = "") -> str:
        """What is known to be wrong with a memory, first in the text that is `shown`.

        Empty if nothing is.
        """
        false = [finding for finding in self.findings([memory_id]) if finding.is_false]
        false.sort(key=lambda finding: finding.cited not in shown)
        phrases = [finding.evidence for finding in false]
        if said := self.supersession(memory_id):
            phrases.insert(
                0, "says it is replaced" + (f" by #{said.successor.id}" if said.successor else "")
            )
        return in_few_words(phrases)

    def citations(self, ref: Ref) -> "list[Citation]":
        """The files, folders, names and commands that a memory cites, in the order of its text."""
        from memtui.engine.markdown.citations import citations_in
        from memtui.engine.sources.documents import read_document

        return citations_in(read_document(self.catalog.read_text(self.catalog.get(ref))))
