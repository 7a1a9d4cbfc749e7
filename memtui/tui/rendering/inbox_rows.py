"""The rows of the inbox in History, and what is shown beside each."""

from collections.abc import Sequence
from dataclasses import dataclass

from rich.style import Style
from rich.text import Text

from memtui.engine import Change, GitChanges, InboxRow, count_kinds
from memtui.engine.base.formatting import counted, short_time
from memtui.tui.rendering.text import BOLD, block, diff_text, joined, line, lines
from memtui.tui.rendering.themes import Palette

_LISTED = 500
_SHOWN_CHARACTERS = 120_000


@dataclass(frozen=True)
class WholeInbox:
    """The row above the others, on which a key acts for them all."""

    rows: tuple[InboxRow, ...]

    @property
    def parts(self) -> tuple[Change, ...]:
        return tuple(part for row in self.rows for part in row.parts)


def inbox_row(row: InboxRow | WholeInbox, palette: Palette) -> list[Text]:
    if isinstance(row, WholeInbox):
        title = f"All {counted(len(row.rows), 'change')} to review"
        return [line(title, BOLD + palette.warning), line(count_kinds(row.parts), palette.muted)]
    if isinstance(row, GitChanges):
        title_line = Text.assemble(line(f"{'git':<8}", palette.accent), line(counted(len(row.parts), "memory"), BOLD))
        return [title_line, joined(short_time(row.time), row.git, style=palette.muted)]
    by = line(f"by {row.by}", palette.warning) if row.by else None
    return [change_line(row, palette, BOLD), joined(f"#{row.id}", short_time(row.time), by, style=palette.muted)]


def change_line(change: Change, palette: Palette, title_style: Style | None = None) -> Text:
    style = {"added": palette.success, "removed": palette.error}.get(change.change, palette.warning)
    return Text.assemble(line(f"{change.change:<8}", style), line(change.title, title_style or Style.null()))


def change_list(changes: Sequence[Change], palette: Palette, most: int = _LISTED) -> Text:
    more = [line(f"and {len(changes) - most:,} more", palette.muted)] * (len(changes) > most)
    return lines(*(change_line(change, palette) for change in changes[:most]), *more)


def group_detail(row: GitChanges | WholeInbox, palette: Palette) -> Text:
    if isinstance(row, GitChanges):
        heading = [block(f"git {row.git}", palette.accent), line(count_kinds(row.parts), palette.muted), Text()]
        return lines(*heading, change_list(row.parts, palette))
    singles = [change for change in row.rows if isinstance(change, Change)]
    by_git = (inbox_row(group, palette)[0] for group in row.rows if isinstance(group, GitChanges))
    return lines(*by_git, change_list(singles, palette))


def change_detail(change: Change, diff: str, palette: Palette) -> Text:
    renamed = f"renamed from {change.accepted_path}" if change.accepted_path != change.path else ""
    origin = joined(
        change.git and f"git {change.git}",
        change.commit and f"commit {change.commit[:7]}",
        renamed,
        style=palette.muted,
    )
    hunks = diff[diff.find("\n@@ ") + 1 :]  # the path stands in for the diff's own header
    heading = [block(change.path, palette.accent), *([origin] if origin else [])]
    return lines(*heading, diff_text(hunks[:_SHOWN_CHARACTERS], palette))
