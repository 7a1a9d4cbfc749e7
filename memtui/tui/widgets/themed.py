"""For whatever draws with the theme's palette."""

from rich.style import Style
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from memtui.tui.core.base_app import BaseApp
from memtui.tui.rendering.themes import Palette


class Themed(Widget):
    app: BaseApp
    base_style = Style()

    @property
    def palette(self) -> Palette:
        return self.app.palette

    def on_mount(self) -> None:
        self.app.palette_signal.subscribe(self, lambda _: self.redraw(), immediate=True)

    def on_unmount(self) -> None:
        self.app.palette_signal.unsubscribe(self)

    def render_lines(self, crop: Region) -> list[Strip]:
        self.base_style = self.rich_style  # too slow to work out for every line
        return super().render_lines(crop)

    def redraw(self) -> None:
        """Called when the theme has changed."""
        self.refresh()
