"""For whatever draws with the theme's palette."""

from typing import TYPE_CHECKING

from textual.widget import Widget

from memtui.tui.themes import Palette

if TYPE_CHECKING:
    from memtui.tui.app import MemtuiApp


class Themed(Widget):
    app: "MemtuiApp"

    @property
    def palette(self) -> Palette:
        return self.app.palette

    def redraw(self) -> None:
        """Called when the theme has changed."""
        self.refresh()
