"""Find what is wrong with the sources: one that is out of reach, or an index that is out
of date.
"""

import os
import posixpath
from collections.abc import Iterator

from memtui.engine.base.errors import UnreadableFile
from memtui.engine.base.formatting import counted, first_few
from memtui.engine.base.memory import Memory
from memtui.engine.base.project import Project
from memtui.engine.findings.finding import Finding
from memtui.engine.sources.discovery import shared_instructions
from memtui.engine.sources.documents import read_document
from memtui.engine.sources.limits import IndexRules
from memtui.engine.sources.program import INDEX_FILE
from memtui.engine.sources.project_sources import find_sources
from memtui.engine.sources.source import Source
from memtui.engine.storage.catalog import Catalog
from memtui.engine.storage.tables.problems import dismissals

_NAMED_IN_MESSAGE = 5


def source_warnings(catalog: Catalog) -> list[Finding]:
    """Find what is wrong with the sources.

    Each finding's `target` is the source's folder, or its index.
    """
    project = catalog.store.project
    sources = {
        (one.base, one.pattern): one for one in find_sources(project, catalog.store.settings)
    }
    findings = []
    for source in sources.values():
        if source.expected and (problem := why_unreachable(project, source)):
            findings.append(_unreachable(source, problem))
        elif source.index_rules:
            findings += _index_findings(catalog, source, source.index_rules)
    return findings


def unread_files(catalog: Catalog) -> dict[str, str]:
    """The files of the sources that no check can judge, each with the reason."""
    project = catalog.store.project
    sources = find_sources(project, catalog.store.settings)
    return catalog.skipped() | shared_instructions(project, sources)


def why_unreachable(project: Project, source: Source) -> str:
    """The system's reason why a source's folder cannot be listed. Empty if it can."""
    try:
        os.scandir(project.absolute(source.base)).close()
    except OSError as error:
        return (error.strerror or "unknown error").lower()
    return ""


def _unreachable(source: Source, problem: str) -> Finding:
    return Finding(
        kind="unreachable",
        evidence=(
            f"The source {source.base} cannot be read: {problem}. Its memories are kept meanwhile."
        ),
        advice="Bring it back, or drop it with `memtui sources remove`.",
        target=source.base,
    )


def _index_findings(catalog: Catalog, source: Source, rules: IndexRules) -> Iterator[Finding]:
    """Whether an index is too long, and a summary of what `check` finds in it."""
    path = f"{source.base}/{INDEX_FILE}"
    reader = rules.reader.format(folder=catalog.store.project.absolute(source.base).name)
    indexes = catalog.memories(catalog.ids_at(path))
    if indexes:
        yield from _too_long(catalog, indexes[0], rules, reader)
        found = _check_without_git(catalog, indexes[0])
        if dead := [finding for finding in found if finding.spans and finding.target]:
            yield _dead_links(path, dead)
        unlisted = [finding.cited for finding in found if not finding.spans]
    elif path in catalog.warnings():  # it cannot be read, which is reported already
        return
    else:
        unlisted = [below for file in catalog.files() if (below := source.below(file.path))]
    if unlisted and rules.lists_all:
        names = first_few(sorted(unlisted), _NAMED_IN_MESSAGE)
        yield Finding(
            kind="unlisted",
            evidence=f"{path} does not list {counted(len(unlisted), 'file')}: {names}.",
            advice=f"{reader} will not know of them. Add a line for each, or forget them.",
            files=tuple(sorted(unlisted)),
            target=path,
        )


def _too_long(catalog: Catalog, index: Memory, rules: IndexRules, reader: str) -> Iterator[Finding]:
    try:
        budget = rules.budget_of(read_document(catalog.read_text(index)))
    except UnreadableFile:
        return
    if budget.cut_line:
        unread = f"{reader} does not load it from line {budget.cut_line} on."
        yield Finding(
            kind="too-long",
            evidence=f"{index.path} has {budget.limit}. {unread}",
            advice=f"`memtui cut {index.id} --fit` moves sections out of it until all is loaded.",
            target=index.path,
            line=budget.cut_line,
        )


def _check_without_git(catalog: Catalog, index: Memory) -> list[Finding]:
    """The dead links and missing lines of an index that have not been dismissed."""
    # Most projects have no index, and are spared these imports.
    from memtui.engine.findings.code.grounds import Disk
    from memtui.engine.findings.code.reader import NoteReader
    from memtui.engine.findings.finders import links, unlisted

    note = NoteReader(catalog, {}, Disk()).read(index)
    note.findings += links.find([note], None)
    note.findings += list(unlisted.find([note], None))
    dismissed = dismissals(catalog.store)
    return [finding for finding in note.findings if (index.id, finding.key) not in dismissed]


def _dead_links(path: str, dead: list[Finding]) -> Finding:
    dead = sorted(dead, key=lambda finding: finding.line)
    files = [posixpath.relpath(finding.target, posixpath.dirname(path)) for finding in dead]
    places = [f"{file} (line {finding.line})" for file, finding in zip(files, dead, strict=True)]
    return Finding(
        kind="dead-links",
        evidence=(
            f"{path} has {counted(len(dead), 'dead link')}: {first_few(places, _NAMED_IN_MESSAGE)}."
        ),
        advice="`memtui cleanup` offers to remove those lines.",
        files=tuple(files),
        target=path,
        line=dead[0].line,
    )
