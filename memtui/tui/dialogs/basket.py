"""Look into the basket, and take things out of it."""

import asyncio
import os
from pathlib import Path

from rich.text import Text
from textual.app import ComposeResult

from memtui.engine import Excerpt
from memtui.engine.base.formatting import short_tokens
from memtui.tui.core.input_queue import blocking_action
from memtui.tui.core.keys import prompt_keys
from memtui.tui.dialogs.base import Dialog
from memtui.tui.dialogs.simple import Prompt
from memtui.tui.rendering.text import joined, line, spread
from memtui.tui.widgets.bars import Hint
from memtui.tui.widgets.rows import RowList


class BasketDialog(Dialog[None]):
    BINDINGS = prompt_keys(
        **{"step(1)": "down,j", "step(-1)": "up,k"}, cancel="escape,b,B,q", take_out="d", empty="X", copy="y", write="w"
    )

    def __init__(self) -> None:
        super().__init__("Basket")
        self.rows: RowList[Excerpt] = RowList(self._draw)

    def body(self) -> ComposeResult:
        yield self.rows

    def hints(self) -> list[Hint]:
        actions = [Hint("y", "copy", "copy"), Hint("w", "write to a file", "write"), Hint("d", "take out", "take_out")]
        return [*actions, Hint("X", "empty", "empty"), Hint("esc", "close", "cancel")]

    def on_mount(self) -> None:
        self._show()

    def action_step(self, rows: int) -> None:
        self.rows.move_to(self.rows.index + rows)

    def action_take_out(self) -> None:
        self._keep([excerpt for excerpt in self.app.basket.excerpts if excerpt is not self.rows.selected])

    def action_empty(self) -> None:
        self._keep([])

    @blocking_action
    async def action_copy(self) -> None:
        if self.app.basket.excerpts:
            self.app.toast(await self.app.copy_basket())

    @blocking_action
    async def action_write(self) -> None:
        async def write(name: str) -> None:
            path = Path(os.path.expanduser(name)).absolute()
            await asyncio.to_thread(_write_new, path, self.app.basket.text)
            self.app.toast(f"Wrote {path}")

        await self.app.ask(Prompt("Write the basket to a new file", value="context.md", act=write))

    def _keep(self, excerpts: list[Excerpt]) -> None:
        self.app.basket.excerpts = excerpts
        self.app.basket_changed()
        self._show()

    def _show(self) -> None:
        self.query_one("#dialog").border_subtitle = line(self.app.basket.summary)
        empty = "Nothing is loaded. Load a memory or a section, and it is copied, and printed when you quit."
        self.rows.show(self.app.basket.excerpts, self.rows.index, line(empty, self.app.palette.muted))

    def _draw(self, excerpt: Excerpt, width: int) -> list[Text]:
        palette = self.app.palette
        section = line(excerpt.section_title, palette.accent)
        section.truncate(width // 2, overflow="ellipsis")
        return [
            spread(
                line(excerpt.memory.title), joined(section, short_tokens(excerpt.tokens), style=palette.muted), width
            )
        ]


def _write_new(path: Path, text: str) -> None:
    with path.open("x", encoding="utf-8") as file:
        file.write(text)
