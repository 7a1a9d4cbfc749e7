"""Statements that one client loads twice at its start."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from memtui.engine.base.formatting import home_relative, shortened
from memtui.engine.base.paths import is_absolute
from memtui.engine.base.words import fold
from memtui.engine.editing.tracking import is_personal
from memtui.engine.findings.code.cache import finding_key
from memtui.engine.findings.finders.unloaded import memory_of
from memtui.engine.findings.finding import Finding, Offer
from memtui.engine.markdown.statements import Statement
from memtui.engine.sources.start import StartFile
from memtui.engine.sources.startup import Startup, startups
from memtui.engine.storage.catalog import Catalog

# Fewer words than these, or one of the words below, take their sense from their heading.
_WORDS_TO_STAND_ALONE = 6
_POINTS_ELSEWHERE = re.compile(r"(?i)\b(?:it|its|this|these|those|they|them|here|above|below)\b")
_LONGEST_CITED = 80


class _Copy(NamedTuple):
    file: StartFile
    statement: Statement

    @property
    def place(self) -> tuple[str, int]:
        return self.file.real_path, self.statement.start


def find(catalog: Catalog) -> Iterator[Finding]:
    """One finding for each copy but the one that should stay."""
    found = startups(catalog.store.project)
    reported = set()
    for startup in found:
        if not startup.program.is_certain:
            continue
        for copies in _repeats(startup):
            stays, *others = sorted(copies, key=lambda copy: _rank(copy, found))
            for copy in others:
                if copy.place not in reported and _says_the_same(copy.statement, stays.statement):
                    reported.add(copy.place)
                    yield from _findings(catalog, startup, copy, stays, found)


def _repeats(startup: Startup) -> list[list[_Copy]]:
    by_key = defaultdict(list)
    for file in startup.files:
        for statement in file.document.statements:
            is_prose = statement.kind in ("paragraph", "item") and not statement.is_frame
            is_part = statement.is_step or statement.is_lead_in or statement.children
            if is_prose and not is_part and file.is_sent(statement.end - 1):
                by_key[statement.key].append(_Copy(file, statement))
    return [copies for copies in by_key.values() if len(copies) > 1]


def _says_the_same(one: Statement, other: Statement) -> bool:
    """Equal words may not: "Restart it" under "Redis" and under "Nginx"."""
    words = len(one.content.split())
    if words < 2:
        return False
    if _subject(one) == _subject(other):
        return True
    is_introduced = any(a.kind != "heading" for each in (one, other) for a in each.ancestors)
    is_whole = words >= _WORDS_TO_STAND_ALONE and not _POINTS_ELSEWHERE.search(one.content)
    return is_whole and not is_introduced


def _subject(statement: Statement) -> list[str]:
    """What it stands under, without the file's title."""
    return [fold(above.name or above.content) for above in statement.ancestors if above.level != 1]


def _readers(copy: _Copy, found: list[Startup]) -> set[str]:
    return {startup.program.client for startup in found if startup.loads(*copy.place)}


def _is_personal(copy: _Copy) -> bool:
    """Whether teammates lack the file."""
    path = copy.file.real_path
    return copy.file.role == "index" or is_absolute(path) or is_personal(path)


def _rank(copy: _Copy, found: list[Startup]) -> tuple[bool, int]:
    """The copy that most people and clients get comes first."""
    return _is_personal(copy), -len(_readers(copy, found))


def _findings(
    catalog: Catalog, startup: Startup, copy: _Copy, stays: _Copy, found: list[Startup]
) -> Iterator[Finding]:
    """The finding about a copy.

    If that is no memory, it is about the other, and proposes nothing.
    """
    is_spare = _readers(copy, found) <= _readers(stays, found)
    memory = memory_of(catalog, copy.file)
    if memory is None:
        copy, stays = stays, copy
        memory = memory_of(catalog, copy.file)
        is_spare = False
    if memory is None or memory.withheld:
        return
    statement = copy.statement
    line = copy.file.document.lines[statement.start]
    other = f"{home_relative(stays.file.path)}:{stays.statement.start + 1}"
    under = f", under “{subject[-1]}”" if (subject := stays.statement.subject) else ""
    yield Finding(
        kind="repeated",
        memories=(memory,),
        evidence=f"{startup.program.title} also loads this from {other}{under}",
        cause=f"repeated:{memory.path}",
        offers=(Offer("cut"),) if is_spare else (),
        line=statement.start + 1,
        cited=shortened(statement.content, _LONGEST_CITED),
        spans=((len(statement.marker), len(line)),),
        key=finding_key(statement.content, "repeated"),
    )
