"""Put notes before each finder, and put what they find in order.

A finder is a module in `findings/finders` with `find(notes, code)`, which yields findings. It picks
the citations that the code does not bear out now, asks `code.date` when they were written, and
reports those that held then. To add one, list it in `_FINDERS`.

A finder also adds to each note's `grounds` what it has relied on. If that lies in the contents of
files, its `shaken_by(edit)` says which grounds an edit shakes, and is called below.

The finder of names works in steps between the others, so that workers can read for it meanwhile.
"""

import posixpath
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from memtui.engine.base.paths import join_path
from memtui.engine.base.project import Project
from memtui.engine.findings.code import grounds
from memtui.engine.findings.code.codebase import Codebase
from memtui.engine.findings.code.manifest_formats import is_manifest
from memtui.engine.findings.code.note import FileEdit, Note
from memtui.engine.findings.code.paths import marks_package
from memtui.engine.findings.code.report import UncheckedReason
from memtui.engine.findings.finders import (
    dependencies,
    globs,
    line_numbers,
    links,
    modules,
    names,
    paths,
    scripts,
    slash_commands,
    stranded,
    subcommands,
    unlisted,
    versions,
)
from memtui.engine.findings.finding import Finding
from memtui.engine.git.contents import ignored
from memtui.engine.git.repository import IGNORE_FILE
from memtui.engine.storage.tables.check_grounds import HeldGrounds

_Finder = Callable[[list[Note], Codebase], Iterable[Finding]]

#: Where two report the same words, the earlier one counts. Names come last.
_FINDERS: tuple[_Finder, ...] = (
    links.find,
    unlisted.find,
    paths.find,
    modules.find,
    globs.find,
    stranded.find,
    scripts.find,
    subcommands.find,
    slash_commands.find,
    versions.find,
    dependencies.find,
    line_numbers.find,
)


def judge(notes: list[Note], code: Codebase, tick: Callable[[float], object]) -> None:
    """Give each note its findings. `tick` is told how far the work is, from 0 to 1."""

    def report(start: float, share: float, part: float) -> None:
        tick(start + share * part)

    code.dating.look_at(notes)
    name_search = names.NameSearch(notes, code)
    share = 0.6 / len(_FINDERS)
    for position, find in enumerate(_FINDERS):
        code.progress = partial(report, position * share, share)
        _hand_out(find(notes, code), notes)
        if find is paths.find:  # by now, the workers have read the present
            name_search.look_back()
    code.progress = partial(report, 0.6, 0.4)
    _hand_out(name_search.findings(), notes)
    _count_doubts(code)
    _drop_ignored(notes, code)
    for note in notes:
        # What is staged acts as one commit, and each file that is staged next becomes a part of it.
        if code.history.now.changes and any(finding.uncommitted for finding in note.findings):
            note.grounds.add(grounds.SAME_CODE)
        if note.unchecked["unreadable"]:
            note.grounds.add(grounds.SAME_OBJECTS)
        _finish(note)


def shaken_by(edit: FileEdit, held: HeldGrounds) -> Iterator[str]:
    """The grounds that a change to a file's content shakes. Names ask which are `held`."""
    if edit.comes_or_goes and (is_manifest(edit.path) or marks_package(edit.path)):
        yield grounds.EVERYTHING  # a note may speak of another package now
    for finder in (scripts, subcommands, slash_commands, versions, dependencies):
        yield from finder.shaken_by(edit)
    yield from names.shaken_by(edit, held)


def judge_without_history(
    notes: list[Note], project: Project, disk: grounds.Disk, reason: UncheckedReason
) -> None:
    """Check the links and indexes, which need no git, and count what else is cited."""
    for note in notes:
        note.findings.clear()  # git may have failed halfway
    _hand_out(links.find(notes, None), notes)
    _hand_out(unlisted.find(notes, None), notes)
    root = project.root.as_posix()
    for note in notes:
        note.grounds.add(grounds.SAME_CODE)
        for citation in note.citations:
            note.grounds.add(grounds.path(citation.target))
            if citation.kind == "path" and disk.look(join_path(root, citation.target)):
                note.confirmed.append(citation)
            elif citation.kind != "module":  # only git can tell a module from any dotted name
                note.unchecked[reason] += 1
        _finish(note)


def _hand_out(findings: Iterable[Finding], notes: list[Note]) -> None:
    by_id = {note.memory.id: note for note in notes}
    for finding in findings:
        by_id[finding.memory.id].findings.append(finding)


def _count_doubts(code: Codebase) -> None:
    """Count each citation that was neither reported nor confirmed, and might have been."""
    settled: dict[Note, set[tuple[int, int]]] = {}
    for note, citation, written in code.doubts:
        if note not in settled:
            settled[note] = {(one.line, one.start) for one in note.confirmed}
            settled[note] |= {
                (one.line - 1, start) for one in note.findings for start, _ in one.spans
            }
        if written.doubt and (citation.line, citation.start) not in settled[note]:
            settled[note].add((citation.line, citation.start))
            note.unchecked[written.doubt] += 1


def _drop_ignored(notes: list[Note], code: Codebase) -> None:
    """Drop the findings about ignored files, which may exist on their owner's machine.

    A dead link in a note that is itself ignored stays, since that note is on the owner's machine.
    """
    stored = set()
    for note in notes:
        for finding in note.findings:
            if finding.target:
                stored |= {finding.target, note.memory.path}
                note.grounds.update(_grounds_of_ignoring(finding.target, code))
                note.grounds.update(_grounds_of_ignoring(note.memory.path, code))
    asked = {}
    for path in stored:
        if git_path := code.git_path(path):
            asked[f"{git_path}/" if path.endswith("/") else git_path] = path
    hidden = {asked.get(path) for path in ignored(code.history.repository, asked)}
    for note in notes:
        kept_kinds = ("link", "index") if note.memory.path in hidden else ()
        note.findings = [
            one for one in note.findings if one.target not in hidden or one.kind in kept_kinds
        ]


def _grounds_of_ignoring(stored: str, code: Codebase) -> Iterator[str]:
    """The files whose rules may cover a path. Git reads them from the disk."""
    folder = code.git_path(stored)
    while folder:
        folder = folder.rpartition("/")[0]
        rules = posixpath.join(folder, IGNORE_FILE)
        code.paths.look(rules)
        yield grounds.path(rules)


def _finish(note: Note) -> None:
    """Leave one finding for each thing that a line says, in the order of the text."""
    from memtui.engine.findings.cuts.offers import offer_cuts  # `shaken_by` needs none of it

    merged: dict[tuple[int, str, str | None], Finding] = {}
    taken: dict[int, list[tuple[int, int]]] = {}
    for finding in note.findings:
        # `rake db:reset_all` is one finding, though its name has gone from the code too.
        spans = taken.setdefault(finding.line, [])
        if any(
            start < other_end and other_start < end
            for start, end in finding.spans
            for other_start, other_end in spans
        ):
            continue
        spans += finding.spans
        first = merged.setdefault((finding.line, finding.cited, finding.fix), finding)
        if first is not finding:
            first.spans += finding.spans
    note.findings = sorted(
        merged.values(), key=lambda finding: (finding.line, not finding.spans, finding.spans)
    )
    _mark_quotations(note)
    offer_cuts(note)


def _mark_quotations(note: Note) -> None:
    """Mark as historical the old names in a sentence about a deleted file.

    Such a sentence is right to use the names of its time.
    """
    if not any(one.kind == "symbol" and one.suggestion for one in note.findings):
        return
    by_sentence: dict[str, list[Finding]] = {}
    for finding in note.findings:
        if finding.spans:
            sentence = note.tense.sentence_at(finding.line - 1, finding.spans[0][0])
            by_sentence.setdefault(sentence, []).append(finding)
    for findings in by_sentence.values():
        cites_deleted = any(one.kind == "deleted" and not one.moved_to for one in findings)
        if cites_deleted and any(one.kind == "symbol" and one.suggestion for one in findings):
            for finding in findings:
                finding.historical = True
