"""The switcher: every project, with its size and what waits for review there."""

import asyncio
import os
from pathlib import Path

from rich.text import Text

from memtui.engine import InvalidInput
from memtui.engine.base.formatting import counted
from memtui.engine.projects import ProjectSummary, add_project, count_waiting, drop_project, list_projects
from memtui.tui.core.base_app import BaseApp
from memtui.tui.core.keys import prompt_keys
from memtui.tui.dialogs.picker import Choice, Picker
from memtui.tui.dialogs.simple import Confirm
from memtui.tui.rendering.text import BOLD, PLAIN, line, spread
from memtui.tui.widgets.bars import Hint

_ALL = "All projects"


class ProjectPicker(Picker[ProjectSummary | str]):
    BINDINGS = prompt_keys(drop="ctrl+d")

    def __init__(self, projects: list[ProjectSummary], start_on: Path) -> None:
        choices: list[Choice[ProjectSummary | str]] = [Choice(each, each.name, _folder(each.root)) for each in projects]
        current = next((each for each in projects if each.root == start_on), None)
        super().__init__("Projects", [*choices, Choice(_ALL, _ALL)], current=current, preview=self._show_place)
        self.projects = projects
        self.wants_drop = False

    def hints(self) -> list[Hint]:
        *moves, cancel = super().hints()
        return [*moves, Hint("^d", "drop", "drop"), cancel]

    def on_mount(self) -> None:
        self.call_later(self.on_row_list_moved)
        self.app.spawn(self._count_waiting(), "waiting", owner=self)

    def action_drop(self) -> None:
        self.narrow()
        self.wants_drop = bool(self.rows.selected and self.rows.selected.value != _ALL)
        if self.wants_drop:
            self.action_choose()

    def draw(self, choice: Choice[ProjectSummary | str], width: int) -> list[Text]:
        project, palette = choice.value, self.app.palette
        if isinstance(project, str):
            return [spread(line(project, palette.primary), line("search them together", palette.muted), width)]
        style = BOLD if project.is_current else PLAIN if project.state == "ready" else palette.muted
        facts = line(project.description, palette.warning if project.problem else palette.muted)
        return [spread(line(project.name, style), facts, width)]

    def _show_place(self, project: ProjectSummary | str) -> None:
        folder = "" if isinstance(project, str) else _folder(project.root)
        self.query_one("#dialog").border_subtitle = line("…" * (len(folder) > 64) + folder[-64:])

    async def _count_waiting(self) -> None:
        """It takes a while in a large project, so the list comes first."""
        for project in self.projects:
            await asyncio.to_thread(count_waiting, project)
            self.rows.redraw()


async def choose_project(app: BaseApp, start_on: Path) -> Path | str | None:
    """A project that is ready to be opened, any text for a search of all, or None if the user cancels."""
    while True:
        with app.working("listing"):
            projects = await asyncio.to_thread(list_projects, app.root, review=False)
        if not projects:
            raise InvalidInput("No project is known yet. One is remembered when memtui is first used in it.")
        chosen = await app.ask(picker := ProjectPicker(projects, start_on))
        if not isinstance(chosen, ProjectSummary):
            return chosen
        start_on = chosen.root
        if picker.wants_drop or chosen.state == "gone":
            is_gone = f"{chosen.root} is gone. " * (chosen.state == "gone")
            question = Confirm(f"Drop {chosen.name}?", f"{is_gone}It leaves this list. No file is changed.", "Drop")
            if await app.ask(question):
                await asyncio.to_thread(drop_project, chosen.root)
        elif chosen.state == "offered":
            message = (
                f"Claude Code has {counted(chosen.memories, 'memory')} for {chosen.root}. They stay where they are."
            )
            if await app.ask(Confirm(f"Add {chosen.name}?", message, "Add")):
                with app.working("indexing"):
                    await asyncio.to_thread(add_project, chosen.root)
                return chosen.root
        else:
            return chosen.root


def _folder(root: Path) -> str:
    home = os.path.expanduser("~")
    return f"~/{root.relative_to(home)}" if home in map(str, root.parents) else str(root)
