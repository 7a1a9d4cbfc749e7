"""For whatever draws with the theme's palette."""

from rich.style import Style
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from memtui.tui.core.base_app import BaseApp
from memtui.tui.rendering.themes import Palette


class Themed(Widget):
    app: BaseApp
    _base_style: Style | None = None

    @property
    def palette(self) -> Palette:
        return self.app.palette

    @property
    def base_style(self) -> Style:
        """Slow to work out, so that is done once in a frame, and only if a line is drawn afresh."""
        if self._base_style is None:
            self._base_style = self.rich_style
        return self._base_style

    def on_mount(self) -> None:
        self.app.palette_signal.subscribe(self, lambda _: self.redraw(), immediate=True)

    def on_unmount(self) -> None:
        self.app.palette_signal.unsubscribe(self)

    def render_lines(self, crop: Region) -> list[Strip]:
        self._base_style = None
        return super().render_lines(crop)

    def redraw(self) -> None:
        """Called when the theme has changed."""
        self.refresh()
