"""For whatever draws with the theme's palette."""

from typing import TYPE_CHECKING

from rich.style import Style
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from memtui.tui.rendering.themes import Palette

if TYPE_CHECKING:
    from memtui.tui.app import MemtuiApp


class Themed(Widget):
    app: "MemtuiApp"
    base_style = Style()

    @property
    def palette(self) -> Palette:
        return self.app.palette

    def render_lines(self, crop: Region) -> list[Strip]:
        self.base_style = self.rich_style  # too slow to work out for every line
        return super().render_lines(crop)

    def redraw(self) -> None:
        """Called when the theme has changed."""
        self.refresh()
