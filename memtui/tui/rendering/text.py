"""Build styled lines from users' text. Plain strings are markup to Textual, so none is ever handed to it."""

import re
from collections.abc import Iterable

from rich.console import Console
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual.strip import Strip

from memtui.engine import Memory, Snippet
from memtui.engine.base.formatting import counted, displayable, short_date, short_folder, short_tokens
from memtui.tui.rendering.themes import Palette

BOLD = Style(bold=True)
PLAIN = Style.null()

_LABEL = 11
_DIFF_HEADER = re.compile(r"^--- (?:/dev/null|(.+))\n\+\+\+ (.+)\n(?=@@ )", re.MULTILINE)
_HANG = re.compile(r" *\S+(?: \S+){0,2}  +| *- | +")
_CONSOLE = Console(color_system="truecolor", force_terminal=True, legacy_windows=False)


def line(text: str, style: Style = PLAIN) -> Text:
    return Text.assemble((displayable(text, one_line=True), style))


def block(text: str, style: Style = PLAIN) -> Text:
    return Text.assemble((displayable(text), style))


def joined(*parts: Text | str | None, separator: str = " · ", style: Style = PLAIN) -> Text:
    """The parts that are not empty. `style` is for the separator and for plain strings."""
    return line(separator, style).join(line(part, style) if isinstance(part, str) else part for part in parts if part)


def lines(*parts: Text | str) -> Text:
    return Text("\n").join(block(part) if isinstance(part, str) else part for part in parts)


def labelled(label: str, value: Text | str, palette: Palette) -> Text:
    """A row of a two-column table."""
    return Text.assemble(line(f"{label:<{_LABEL}}", palette.muted), line(value) if isinstance(value, str) else value)


def clipped(text: Text, width: int, *, pad: bool = False) -> Text:
    """The same text, cut in place to this width with an ellipsis."""
    text.truncate(width, overflow="ellipsis", pad=pad)
    return text


def spread(left: Text, right: Text, width: int) -> Text:
    """`right` against the edge, and `left` cut to make room for it."""
    left = clipped(left.copy(), max(1, width - right.cell_len - bool(right)), pad=True)
    return Text.assemble(left, " " * bool(right), right)


def to_strip(text: Text) -> Strip:
    return Strip(text.render(_CONSOLE))


def filled(segments: Iterable[Segment], width: int, style: Style) -> Strip:
    """Exactly this wide, on this background. `Strip`'s own methods would make a costly new strip at each step."""
    return Strip(Segment.adjust_line_length(list(Segment.apply_style(segments, style)), width, style), width)


def wrapped(text: Text, width: int) -> list[Strip]:
    """A line that is indented, or that starts with a label, wraps under its own text."""
    strips = []
    for row in text.split("\n", allow_blank=True):
        row.expand_tabs(4)
        if row.cell_len <= width:
            strips.append(to_strip(row))
            continue
        hang = _HANG.match(row.plain)
        indent = hang.end() if hang and hang.end() < width // 2 else 0
        for number, part in enumerate(row[indent:].wrap(_CONSOLE, max(width - indent, 4), overflow="fold")):
            strips.append(to_strip(Text.assemble(" " * indent if number else row[:indent], part)))
    return strips


def marked(text: Text, spans: Iterable[tuple[int, int]], style: Style) -> Text:
    for start, end in spans:
        text.stylize(style, start, end)
    return text


def snippet_line(snippet: Snippet, palette: Palette, width: int) -> Text:
    """Scrolled along, if need be, until its first match shows."""
    text = marked(line(snippet.text, palette.muted), snippet.highlights, palette.match + Style(dim=False))
    start, end = snippet.highlights[0] if snippet.highlights else (0, 0)
    return Text.assemble("…", text[max(0, start - 8) :]) if end > width - 2 else text


def tier_label(memory: Memory, palette: Palette) -> Text:
    tier = line(memory.tier, palette.tier(memory.tier)) if memory.tier != "normal" else None
    return joined(tier, line(memory.sensitivity, palette.error) if memory.sensitivity != "public" else None)


def location_line(memory: Memory, palette: Palette, width: int) -> Text:
    """Folder, date and labels. The folder gives way, so that the date always shows."""
    source = memory.origin or (memory.source if memory.source not in ("specs", "memory") else "")
    rest = [memory.date_label, "archived" * memory.archived, source * (not memory.folder.startswith(source))]
    room = width - sum(len(part) + 3 for part in rest if part)
    name = short_folder(memory.folder)
    folder = clipped(line(name if len(name) <= room else short_folder(memory.folder, 1), palette.accent), max(room, 12))
    changed = f"changed {short_date(memory.last_change)}" * (memory.last_change.date() > memory.date.date())
    return joined(folder, *rest, changed, ", ".join(memory.tags), style=palette.muted)


def memory_facts(memory: Memory, palette: Palette) -> Text:
    loads = f"loaded {counted(memory.loads, 'time')}" if memory.loads else ""
    votes = f"confidence {memory.confidence:.2f}" if memory.votes else ""
    importance = f"importance {memory.importance:g}" if memory.importance != 0.5 else ""
    name = f"{memory.project.name} #{memory.id}" if memory.project else f"#{memory.id}"
    parts = (name, tier_label(memory, palette), short_tokens(memory.tokens), loads, votes, importance)
    return joined(*parts, style=palette.muted)


def diff_text(diff: str, palette: Palette) -> Text:
    """A unified diff in colour, with each file's two header lines as one short heading."""
    styles = {"+": palette.success, "-": palette.error, "@": palette.muted, "~": palette.accent}
    headed = _DIFF_HEADER.sub(lambda match: f"\n{_short_path(match[1] or match[2])}\n", diff).strip("\n")
    return lines(*(block(row, styles.get(row[:1], PLAIN if row[:1] == " " else BOLD)) for row in headed.split("\n")))


def _short_path(path: str) -> str:
    return "/".join(path.replace("/memory/", "/").split("/")[-2:])


def bar(share: float, width: int, palette: Palette) -> Text:
    done = round(share * width)
    return Text.assemble(("━" * done, palette.primary), ("─" * (width - done), palette.border))


def moving_bar(seconds: float, width: int, palette: Palette) -> Text:
    """For work whose end is not known."""
    before = int(seconds * 4) % (width - 1)
    return Text.assemble(("─" * before, palette.border), bar(2 / (width - before), width - before, palette))
