"""A memory's text. The part at the match is shown first, and the rest follows."""

import asyncio
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from typing import TYPE_CHECKING

from rich.cells import cell_len
from rich.segment import Segment
from textual import events
from textual.message import Message
from textual.strip import Strip

from memtui.engine import Document
from memtui.tui.rendering.themes import Palette
from memtui.tui.widgets.lines import LineView

if TYPE_CHECKING:
    from memtui.tui.rendering.markdown import Piece, Renderer, Row

# The rest is not worth rendering while someone is only passing through.
_REST_DELAY = 0.15
_LINES_ABOVE_MATCH = 3

_rendering = ThreadPoolExecutor(1, "memtui-render")


@lru_cache(maxsize=16)
def _renderer(document: Document, title: str, width: int, palette: Palette) -> "Renderer":
    from memtui.tui.rendering.markdown import Renderer

    return Renderer(document, title, width, palette)


def word_pattern(words: Iterable[str]) -> re.Pattern[str] | None:
    spellings = [re.escape(word) for word in sorted(set(words), key=len, reverse=True) if word]
    return re.compile(rf"(?<![a-z0-9])(?:{'|'.join(spellings)})(?![a-z0-9])", re.IGNORECASE) if spellings else None


class DocumentView(LineView):
    class Scrolled(Message):
        pass

    def __init__(self) -> None:
        super().__init__()
        self.document: Document | None = None
        self.title = ""
        self.as_source = False
        self.unfolded = False
        #: What is highlighted: the words that matched, or the text being found.
        self.pattern: re.Pattern[str] | None = None
        self._sources: list[int] = []
        self._target = 0
        #: How far down the target should be. None looks for the match from there on, and places that.
        self._rows_above: int | None = None
        self._last_jump: tuple[int, int] | None = None
        self._complete = asyncio.Event()
        self._complete.set()

    @property
    def top_line(self) -> int:
        """The source line that the reader is at."""
        moved = self._last_jump is not None and self._last_jump[0] != self.scroll_offset.y
        if not self._sources or not (moved or self._complete.is_set()):
            return self._target
        return self._sources[min(self._cursor, len(self._sources) - 1)]

    @property
    def _cursor(self) -> int:
        """The row last jumped to, for as long as the view has not moved. Near the end it is not the top one."""
        jumped = self._last_jump and self._last_jump[0] == self.scroll_offset.y
        return self._last_jump[1] if self._last_jump and jumped else self.scroll_offset.y

    def show(self, document: Document | None, title: str = "", line: int = 0, words: Iterable[str] = ()) -> None:
        self.document, self.title, self.pattern = document, title, word_pattern(words)
        self.unfolded = bool(document and line and document.is_template(line))
        self._start(line, None)

    def lay_out(self) -> None:
        """Keep the reader's line where it is on the screen."""
        if self._complete.is_set() and self._sources:
            self._start(self.top_line, self._cursor - self.scroll_offset.y)
        else:
            self._start(self._target, self._rows_above)

    def go_to_line(self, line: int) -> None:
        """Never waits for the whole: a huge memory is rendered afresh from that line."""
        unfolds = bool(self.document and self.document.is_template(line) and not self.unfolded)
        self.unfolded |= unfolds
        if self._complete.is_set() and not unfolds:
            self._jump_to_row(bisect_left(self._sources, line), above=0)
        else:
            self._start(line, 0)

    def go_to_end(self) -> None:
        if self._complete.is_set():
            self.jump(len(self.strips))
        elif self.document:
            self._start(len(self.document.lines), self.size.height)

    async def find(self, text: str) -> int:
        """Highlight a text, go to it, and return on how many lines it is."""
        self.pattern = re.compile(re.escape(text), re.IGNORECASE)
        self.refresh()
        if not self.unfolded and not await asyncio.to_thread(self._matching_lines):
            self.unfolded = True
            self.lay_out()
        return await self.step_match(0)

    async def step_match(self, direction: int) -> int:
        by_rows = self._complete.is_set()
        places = await asyncio.to_thread(self._matching_rows if by_rows else self._matching_lines)
        if places:
            here = self._cursor if by_rows else self.top_line
            place = places[
                (bisect_right(places, here) if direction > 0 else bisect_left(places, here) + direction) % len(places)
            ]
            if by_rows:
                self._jump_to_row(place, above=_LINES_ABOVE_MATCH)
            else:
                self._start(place, None)
        return len(places)

    def _matching_rows(self) -> list[int]:
        return [y for y, strip in enumerate(self.strips) if self.pattern and self.pattern.search(strip.text)]

    def _matching_lines(self) -> list[int]:
        document, pattern = self.document, self.pattern
        if not document or not pattern:
            return []
        lines = enumerate(document.lines if self.as_source else document.visible)
        return [
            n
            for n, text in lines
            if pattern.search(text) and (self.unfolded or self.as_source or not document.is_template(n))
        ]

    async def wait_until_complete(self) -> None:
        await self._complete.wait()

    def decorate(self, strip: Strip) -> Strip:
        text = strip.text
        spans = [match.span() for match in self.pattern.finditer(text)] if self.pattern else []
        if not spans:
            return strip
        parts = strip.divide([*(cell_len(text[:offset]) for span in spans for offset in span), strip.cell_length])
        segments: list[Segment] = []
        for position, part in enumerate(parts):
            segments += Segment.apply_style(part, post_style=self.palette.match) if position % 2 else part
        return Strip(segments)

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        self.post_message(self.Scrolled())

    def on_click(self, event: events.Click) -> None:
        y = event.y + self.scroll_offset.y
        if y < len(self.strips) and self.strips[y].text.startswith("▸ Template"):
            self.unfolded = True
            self.lay_out()

    def _jump_to_row(self, row: int, *, above: int) -> None:
        self.jump(row - above)
        self._last_jump = (self.scroll_offset.y, row)
        self.post_message(self.Scrolled())

    def _start(self, line: int, rows_above: int | None) -> None:
        self._target, self._rows_above, self._last_jump = line, rows_above, None
        self.workers.cancel_group(self, "layout")
        if self.document is None or self.text_width <= 0:
            self._sources = []
            self.set_strips([])
            self._complete.set()
        else:
            self._complete.clear()
            self.run_worker(self._render_document, group="layout")  # type: ignore[arg-type]

    async def _render_document(self) -> None:
        loop = asyncio.get_running_loop()
        renderer, pieces, first = await loop.run_in_executor(_rendering, self._plan, self.text_width, self.palette)
        head: list[Row] = []
        shown = first
        while shown < len(pieces) and sum(row.source > self._target for row in head) < self.size.height * 2:
            head += await loop.run_in_executor(_rendering, renderer.rows, pieces[shown])
            shown += 1
        self._set_rows(head)
        self._go_to_target(from_the_top=first == 0)
        if shown - first < len(pieces):
            await asyncio.sleep(_REST_DELAY)
            rendered = [await loop.run_in_executor(_rendering, renderer.rows, piece) for piece in pieces]
            added_above, top, cursor = sum(map(len, rendered[:first])), self.scroll_offset.y, self._cursor
            self._set_rows([row for rows in rendered for row in rows])
            self._jump_to_row(cursor + added_above, above=cursor - top)
        self._complete.set()

    def _plan(self, width: int, palette: Palette) -> "tuple[Renderer, list[Piece], int]":
        """The pieces, and the one to start from: early enough that the view is full even at the very end."""
        from memtui.tui.rendering.markdown import cut_into_pieces

        document = self.document or Document("")
        renderer = _renderer(document, self.title, width, palette)
        pieces = cut_into_pieces(document, source=self.as_source, unfolded=self.unfolded)
        first = max(0, bisect_right([piece.start for piece in pieces], self._target) - 1)
        above = 0
        while first > 0 and above < self.size.height:
            first -= 1
            above += len(renderer.rows(pieces[first]))
        return renderer, pieces, first

    def _set_rows(self, rows: "list[Row]") -> None:
        self._sources = [row.source for row in rows]
        self.set_strips([row.strip for row in rows])

    def _go_to_target(self, *, from_the_top: bool) -> None:
        paragraph = self._sources[max(0, bisect_right(self._sources, self._target) - 1)] if self._sources else 0
        row = bisect_left(self._sources, paragraph)
        if self.document and self._target >= len(self.document.lines):
            self._jump_to_row(len(self.strips), above=0)
            return
        if self._rows_above is not None:
            self._jump_to_row(row, above=self._rows_above)
            return
        if self.pattern and self._target:
            row = next((y for y in range(row, len(self.strips)) if self.pattern.search(self.strips[y].text)), row)
        in_first_screen = from_the_top and row < self.size.height - _LINES_ABOVE_MATCH
        self._jump_to_row(row, above=row if in_first_screen else _LINES_ABOVE_MATCH)
