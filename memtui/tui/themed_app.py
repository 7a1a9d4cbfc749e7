"""The part of the app that wears a theme."""

import os

from textual.app import App

from memtui.engine import did_you_mean
from memtui.tui.rendering.themes import DEFAULT_THEME, load_themes, remembered_theme
from memtui.tui.widgets.themed import Themed


class ThemedApp(App[str]):
    def __init__(self, configured_theme: str) -> None:
        # Textual settles how to honour NO_COLOR before it knows the theme, and would turn "default" into black.
        super().__init__(ansi_color=True if "NO_COLOR" in os.environ else None)
        self.themes, self.theme_problems = load_themes()
        for theme in self.themes.values():
            self.register_theme(theme.for_textual())
        name = "terminal" if self.no_color else remembered_theme(configured_theme)
        if name not in self.themes:
            self.theme_problems.append(f"There is no theme {name!r}.{did_you_mean(name, self.themes)}")
            name = DEFAULT_THEME
        self.palette = self.themes[name].palette()
        self.theme = self._styled_for = name
        self.stylesheet.set_variables(self.get_css_variables())

    def use_theme(self, name: str) -> None:
        self.palette = self.themes[name].palette()
        self.theme = name
        for screen in self.screen_stack:
            for widget in screen.query(Themed):
                widget.redraw()

    def refresh_css(self, animate: bool = True) -> None:
        """Textual asks for this three times at the start, and each parses every stylesheet again."""
        if self.theme != self._styled_for:
            self._styled_for = self.theme
            super().refresh_css(animate)
