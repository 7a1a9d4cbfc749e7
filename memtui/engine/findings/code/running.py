"""Check the memories whose cached result is out of date, and cache the new ones."""

import gc
import hashlib
import json
import os
import time
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from memtui.engine.base.progress import advance
from memtui.engine.base.workers import Workers, batches_of, in_thread, worker_count
from memtui.engine.findings.code import grounds
from memtui.engine.findings.code.cache import to_row
from memtui.engine.findings.code.difference import CodeDifference, Footing, staged_rows
from memtui.engine.findings.code.report import UncheckedReason
from memtui.engine.findings.finders import unloaded
from memtui.engine.findings.finding import by_memory
from memtui.engine.findings.verdicts.ledger import Ledger
from memtui.engine.git.contents import exclude_files
from memtui.engine.git.log import Commit, read_log, read_staged
from memtui.engine.git.repository import Repository, find_repository
from memtui.engine.git.runner import GitError, head_commit
from memtui.engine.sources.discovery import size_in
from memtui.engine.storage.catalog import Catalog
from memtui.engine.storage.database import transaction
from memtui.engine.storage.tables import first_seen, problems as tables
from memtui.engine.storage.tables.check_grounds import HeldGrounds

if TYPE_CHECKING:
    from memtui.engine.findings.code.next_commit import NextCommit
    from memtui.engine.findings.code.note import Note

#: Raise it when the same notes and code give other problems, or other answers for the memo.
RULES_VERSION = 15
PROGRESS_SECONDS = 0.2
_STEPS = 100
#: So much text is judged at a time. Parsed, it takes fifteen times the memory.
BATCH_BYTES = 25_000_000

#: Told how many steps are done and how many there are. Raising from it stops the check.
Progress = Callable[[int, int], None]
#: Told how far the work is, from 0 to 1.
_Tick = Callable[[float], None]
#: By the id of the memory.
_Rows = dict[int, tables.Checked]


class Run:
    """One check, of the code as git's index has it now."""

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self.store = catalog.store
        self.repository = find_repository(self.store.project.root)
        self.head: str | None = None
        self.staged = Commit("", 0)
        self._exclude_files: list[Path] = []
        self.obstacle: UncheckedReason = "no-git"
        self.failure: GitError | None = None
        self.disk = grounds.Disk()
        state = in_thread(_ask_git, self.repository)
        #: These rest on the clients' settings and the user's files, so every check works them out.
        self._unloaded = by_memory(unloaded.find(catalog))
        try:
            self.head, self.staged, self._exclude_files = state.result()
        except GitError as error:
            self._give_up(error)

    def update(self, ids: set[int], progress: Progress | None, *, lines: bool = True) -> None:
        """Check those of these memories whose cached result is out of date.

        Without `lines`, it is no reason that the lines which one cites may have moved.
        """
        if not ids:
            return
        holding = {} if self.failure else self._catch_up()
        current = {
            key
            for key, row in holding.items()
            if (row.lines_hold or not lines) and row.stamp == self._stamp(key)
        }
        if due := ids - current:
            self._check_in_batches(due, _ticker(progress))

    def check_as_staged(
        self, ids: set[int], commit: "NextCommit", progress: Progress | None
    ) -> "list[Note]":
        """Check those memories for which the next commit is not like the disk. Nothing is cached.

        This follows `update`.
        """
        texts, rows = commit.texts, tables.checked(self.store)
        due = {key for path in texts for key in self.catalog.ids_at(path)}
        due.update(self._shaken(rows, self._difference.of_staging(commit.gone, texts, self.disk)))
        left_out = map(grounds.note, commit.untracked)
        due.update(commit.changed.intersection(self._shaken(rows, left_out)))
        if texts:
            due.update(self._unloaded)
            self._unloaded = by_memory(unloaded.find_with(self.catalog, texts))
            due.update(self._unloaded)
        due = (due & ids) - commit.untracked.keys()
        absent = dict.fromkeys(commit.untracked.values())
        return self._check(sorted(due), _ticker(progress), absent | texts) if due else []

    def _catch_up(self) -> _Rows:
        """Move the cache to the present state of things, and give the rows that still hold."""
        while True:
            with transaction(self.store.index, write=False):
                version = tables.cache_version(self.store)
                rows = tables.checked(self.store)
                old = Footing.from_json(*tables.footing(self.store))
            new, shaken = self._compare(old, rows)
            holding = {key: row for key, row in (rows | shaken).items() if row.holds}
            if not holding:
                new = new._replace(disk={})
                self.disk.seen.clear()
            if new == old:
                return holding
            with transaction(self.store.index):
                if version != tables.cache_version(self.store):
                    continue  # another check has come between
                tables.move_footing(self.store, *new.to_json(old), shaken)
            if old and old.head != new.head:
                self._confirm_unchanged(holding.keys())
            return holding

    def _compare(self, old: Footing | None, rows: _Rows) -> tuple[Footing, _Rows]:
        """The present footing, and the rows whose grounds may not hold on it."""
        if old is None or old.setting != self._footing.setting:
            return self._footing, self._shaken(rows, [grounds.EVERYTHING])
        new = self._footing._replace(disk={path: self.disk.look(path) for path in old.disk})
        if new == old:
            return new, {}
        return new, self._shaken(rows, self._difference.between(old, new))

    def _shaken(self, rows: _Rows, shaken: Iterable[str]) -> _Rows:
        """The rows of the memories that rest on any of these grounds, with what holds no longer."""
        of_lines: set[str] = set()
        others: set[str] = set()
        for ground in shaken:
            if ground == grounds.EVERYTHING:
                return {key: row._replace(holds=False) for key, row in rows.items()}
            (of_lines if ground.startswith(grounds.LINES) else others).add(ground)
        held = HeldGrounds(self.store)
        changed = {}
        for key in held.holders(of_lines) & rows.keys():
            changed[key] = rows[key]._replace(lines_hold=False)
        for key in held.holders(others) & rows.keys():
            changed[key] = rows[key]._replace(holds=False)
        return changed

    @property
    def _difference(self) -> CodeDifference:
        return CodeDifference(self.catalog, self.repository, HeldGrounds(self.store))

    def _confirm_unchanged(self, ids: Iterable[int]) -> None:
        """Record that what these notes gain from now on was written after HEAD."""
        outside_git = first_seen.noted_ids(self.store).intersection(ids)
        if outside_git and self.repository and self.head:
            [head] = read_log(self.repository, [self.head], "--max-count=1")
            first_seen.confirm(self.store, outside_git, head.time)

    def _check_in_batches(self, ids: set[int], tick: _Tick) -> None:
        sizes = {file.id: size_in(file.stamp) for file in self.catalog.files(sorted(ids))}
        batches = batches_of(sizes, BATCH_BYTES)

        def report(number: int, part: float) -> None:
            tick((number + part) / len(batches))

        for number, batch in enumerate(batches):
            if number:
                gc.collect()  # the notes of the last batch refer to each other
            self._save(self._with_verdicts(self._check(list(batch), partial(report, number))))

    def _check(
        self, ids: list[int], tick: _Tick, staged: Mapping[str, bytes | None] | None = None
    ) -> "list[Note]":
        """Give these memories with their findings: with `staged`, those for the next commit."""
        # A check that finds all in its cache is spared these imports.
        from memtui.engine.findings.code.codebase import Codebase
        from memtui.engine.findings.code.judging import judge, judge_without_history
        from memtui.engine.findings.code.memo import Memo
        from memtui.engine.findings.code.reader import NoteReader

        reader = NoteReader(self.catalog, staged or {}, self.disk)
        memo = Memo(self.store, self.repository, self._setting) if self.repository else None
        # Git writes its log meanwhile.
        coming = memo.history(self.head, self.staged) if memo and self.head else None
        notes: list[Note] = []
        for memory in self.catalog.memories(ids):
            tick(0.3 * len(notes) / len(ids))
            notes.append(reader.read(memory))
        if memo and coming:
            workers = Workers(worker_count(spare=1) if self.store.may_start_workers else 0)
            try:
                history = coming.result()
                code = Codebase(memo, history, self.disk, workers, as_staged=staged is not None)
                if code.holds_project:
                    judge(notes, code, lambda part: tick(0.3 + 0.7 * part))
                    memo.save()
                    return self._with_unloaded(notes)
            except GitError as error:
                self._give_up(error)
            finally:
                workers.close()
        judge_without_history(notes, self.store.project, self.disk, self.obstacle)
        return self._with_unloaded(notes)

    def _with_unloaded(self, notes: "list[Note]") -> "list[Note]":
        for note in notes:
            note.findings += self._unloaded.get(note.memory.id, [])
            note.findings.sort(key=lambda finding: finding.line)
        return notes

    def _with_verdicts(self, notes: "list[Note]") -> "list[Note]":
        from memtui.engine.findings.finders import audit

        for note in notes:
            note.findings += audit.find(note, self._false_verdicts)
            note.findings.sort(key=lambda finding: finding.line)
        return notes

    def _save(self, notes: "list[Note]") -> None:
        with transaction(self.store.index):
            footing = Footing.from_json(*tables.footing(self.store))
            # Another check may have moved on meanwhile. Then these results are shown, but not kept.
            is_kept = not self.failure and footing and footing._replace(disk={}) == self._footing
            if footing and is_kept:
                wider = footing._replace(disk=self.disk.seen | footing.disk)
                tables.move_footing(self.store, *wider.to_json(footing), {})
            results = {}
            for note in notes:
                memory, unchecked = note.memory, json.dumps(note.unchecked)
                against = tables.Checked(
                    self._stamp(memory.id), bool(is_kept), True, unchecked, *note.coverage()
                )
                rows = [to_row(finding) for finding in note.findings]
                results[memory.id] = tables.Result(memory.hash, against, note.grounds, rows)
            tables.save(self.store, results)

    def _give_up(self, error: GitError) -> None:
        self.failure = error
        if error.reason != "not-installed":
            self.obstacle = "unreadable"

    @cached_property
    def _setting(self) -> str:
        """A digest of the rules and the place, on which all that is cached rests."""
        root = self.store.project.root
        # With the root's inode, a copied index is never trusted.
        setting: list[object] = [RULES_VERSION, root, os.stat(root).st_ino, bool(self.head)]
        if self.repository:
            setting += [self.repository, self.repository.ancestry_stamp()]
        return _digest(setting)

    @cached_property
    def _footing(self) -> Footing:
        """The present state of things, without the disk."""
        setting = [self._setting, *((file, _last_change(file)) for file in self._exclude_files)]
        objects = 0.0
        if self.repository:
            # What a partial clone fetches may show any citation to be gone.
            setting.append(self.repository.partial_stamp())
            objects = _last_change(self.repository.common_dir / "objects/pack")
        notes = [self.catalog.version[1], self.catalog.count()]
        return Footing(
            _digest(setting), self.head or "", staged_rows(self.staged), notes, objects, {}
        )

    def _stamp(self, memory_id: int) -> str:
        """Differs with a note's findings that rest on no grounds: an audit's, and the clients'."""
        stamp = self._false_verdicts.stamp(memory_id)
        if findings := self._unloaded.get(memory_id):
            stamp += _digest([finding.evidence for finding in findings])
        return stamp

    @cached_property
    def _false_verdicts(self) -> Ledger:
        return Ledger(self.catalog, answer="false")


def _ask_git(repository: Repository | None) -> tuple[str | None, Commit, list[Path]]:
    """The head, what is staged, and the `exclude_files`."""
    if repository and (head := head_commit(repository)):
        return head, read_staged(repository, head), exclude_files(repository)
    return None, Commit("", 0), []


def _last_change(path: Path) -> float:
    return os.path.getmtime(path) if os.path.exists(path) else 0.0


def _ticker(progress: Progress | None) -> _Tick:
    """Passes on how far the work is, a few times a second. A quick check says nothing."""
    last = time.monotonic()
    furthest = 0.0

    def tick(part: float) -> None:
        nonlocal last, furthest
        furthest = max(part, furthest)
        advance(int(furthest * _STEPS), _STEPS)
        if progress and time.monotonic() - last >= PROGRESS_SECONDS:
            last = time.monotonic()
            progress(int(furthest * _STEPS), _STEPS)

    return tick


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:20]
