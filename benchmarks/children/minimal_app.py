"""The yardstick for the app's start."""

from textual.app import App, ComposeResult
from textual.widgets import Footer, Input, OptionList


class Minimal(App[None]):
    def compose(self) -> ComposeResult:
        yield from (Input(), OptionList("first frame"), Footer())


Minimal().run()
