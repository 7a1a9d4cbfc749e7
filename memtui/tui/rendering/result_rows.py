"""How search results read: their rows, their totals, and what is said when there are none."""

from collections.abc import Collection
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from rich.text import Text

from memtui.engine import Cluster, Hit, SearchResults
from memtui.engine.base.formatting import counted, short_date
from memtui.engine.upkeep import Sources
from memtui.tui.rendering.text import (
    BOLD,
    PLAIN,
    block,
    folder_path,
    joined,
    line,
    lines,
    location_line,
    snippet_line,
    spread,
    tier_label,
)
from memtui.tui.rendering.themes import Palette


class ResultRow(NamedTuple):
    hit: Hit
    #: `hit`; or, among clusters, `folder`, `member` or `more`.
    kind: str = "hit"
    #: Counted from 1 on each page; 0 for a row without a number.
    number: int = 0
    cluster: Cluster | None = None


class RowMarks(NamedTuple):
    marked: bool
    loaded: bool
    unfolded: bool


def rows_of(results: SearchResults, unfolded: Collection[str]) -> list[ResultRow]:
    if results.clusters is None:
        return [ResultRow(hit, number=number) for number, hit in enumerate(results.hits, 1)]
    rows = []
    for number, cluster in enumerate(results.clusters, 1):
        rows.append(ResultRow(cluster.hits[0], "folder", number, cluster))
        if cluster.folder in unfolded:
            rows += [ResultRow(hit, "member", 0, cluster) for hit in cluster.hits]
            rows += [ResultRow(cluster.hits[-1], "more", 0, cluster)] * (cluster.total > len(cluster.hits))
    return rows


def draw_row(row: ResultRow, marks: RowMarks, width: int, palette: Palette) -> list[Text]:
    memory, number = row.hit.memory, line(f"{row.number or '':>2} ", palette.muted)
    if row.cluster and row.kind == "folder":
        name = folder_path(row.cluster.folder, palette, width - 11)
        left = Text.assemble(number, "▾ " if marks.unfolded else "▸ ", name)
        return [spread(left, line(str(row.cluster.total), BOLD), width)]
    if row.cluster and row.kind == "more":
        return [line(f"     … {row.cluster.total - len(row.cluster.hits)} more", palette.muted)]
    if marks.marked:
        number = line(" ● ", palette.primary)
    title = Text.assemble(_share(row.hit, palette), line(memory.title, BOLD if row.kind == "hit" else PLAIN))
    badges = joined(line("✓", palette.success) if marks.loaded else None, tier_label(memory, palette), separator=" ")
    if row.kind == "member":
        date = joined(badges, short_date(memory.date), separator=" ", style=palette.muted)
        return [spread(Text.assemble(number, "  ", title), date, width)]
    return [
        spread(Text.assemble(number, title), badges, width),
        Text.assemble("   ", location_line(memory, palette, width - 3)),
        Text.assemble("   ", snippet_line(row.hit.snippet, palette, width - 3)),
    ]


def totals(results: SearchResults, marked: int) -> Text:
    count = f"{counted(results.total, 'memory')} in {counted(results.folders, 'folder')}"
    page = f"page {results.page}/{results.pages}" if results.clusters is None and results.total else ""
    return joined(count, page, f"{marked} marked" * bool(marked))


def footnote(results: SearchResults) -> Text:
    return joined(*([results.mode, results.profile] if results.ranked else []), f"{results.seconds * 1000:.0f} ms")


def remarks(results: SearchResults, palette: Palette) -> Text:
    """What the user should know about how the query was read."""
    problems = [line(problem, palette.error) for problem in results.problems]
    weak = line("Weak matches: nothing here fits well", palette.warning) if results.weak else None
    repairs = [f"{word} → {', '.join(repairs)}" for word, repairs in results.repairs.items()]
    hints = [notice for notice in results.notices if "Did you mean" in notice or results.mode == "anchor"]
    return joined(*problems, weak, *repairs, *hints, style=palette.muted)


def explanation(hit: Hit | None, palette: Palette) -> Text:
    if not hit or not hit.explanation:
        return line("Only a search for words has scores." if hit else "There is no result to explain.", palette.muted)
    rows = []
    for is_step, parts in groupby(hit.explanation, lambda part: bool(part.operator)):
        if is_step:
            for part in parts:
                figure = Text.assemble(f"{part.operator} {part.value:6.3f} ", line(f"{part.name:<9} ", palette.accent))
                rows.append(Text.assemble(figure, line(part.detail, palette.muted)))
        else:  # the figures that feed the step above
            inputs = [f"{part.name} {part.value:.2f}" for part in parts]
            rows += [line(" " * 19 + " · ".join(half), palette.muted) for half in (inputs[:3], inputs[3:]) if half]
    return lines(*rows)


def empty_project(root: Path, palette: Palette, save_key: str, sources_key: str) -> Text:
    def step(key: str, text: str) -> Text:
        return Text.assemble(line(f"  {key:<14}", palette.primary), line(text))

    return lines(
        line("No memories here yet", BOLD),
        "",
        block(f"memtui looked in {root} for:", palette.muted),
        block(", ".join(Sources.searched()), palette.accent),
        "",
        step(f"enter then {save_key}", "save a first memory"),
        step(sources_key, "use notes that are elsewhere"),
        step("--root DIR", "open another project"),
        step("memtui demo", "try it on sample memories"),
    )


def _share(hit: Hit, palette: Palette) -> Text:
    if not hit.score:
        return Text()
    style = palette.success if hit.score >= 0.65 else palette.warning if hit.score >= 0.4 else palette.muted
    return line(f"{hit.score:4.0%} ", style)
