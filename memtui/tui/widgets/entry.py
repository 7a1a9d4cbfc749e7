"""A framed line to type in."""

from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.widgets import Static

from memtui.tui.widgets.safe_input import SafeInput


class Entry(Horizontal):
    def __init__(self, input: SafeInput) -> None:
        super().__init__(classes="entry")
        self.input = input

    def compose(self) -> ComposeResult:
        yield from (Static("❯", classes="chevron"), self.input)
