"""The projects that hooks have open."""

from copy import copy
from pathlib import Path
from typing import NamedTuple

from memtui.agents.hooks.log import LogLine
from memtui.engine import Library, Settings, load_settings
from memtui.engine.base.project import Project
from memtui.engine.recalling import Gate, Startups

_LOCK_SECONDS = 0.2


class OpenProject(NamedTuple):
    gate: Gate
    startups: Startups
    #: As they were loaded. The store adds its own sources to those of the library.
    settings: Settings


class OpenProjects:
    """Opens each project once, so that a server keeps its caches from one event to the next.

    Use it from one thread.
    """

    def __init__(self, scope: str | None, *, is_served: bool = False) -> None:
        self.is_served = is_served
        self._scope = scope
        self._open: dict[Path, OpenProject] = {}

    def of(self, project: Project, settings: Settings) -> OpenProject:
        """The open project. It is opened again if the settings have changed."""
        root = project.root
        if root in self._open and self._open[root].settings != settings:
            self._open.pop(root).gate.library.close()
        if root not in self._open:
            library = Library.open(root, refresh=False, actor="hook", settings=copy(settings))
            if self.is_served:
                library.index.keep_listing()
            gate = Gate(library, self._scope)
            self._open[root] = OpenProject(gate, Startups(library), settings)
        return self._open[root]

    def take_notices(self) -> list[str]:
        stores = (project.gate.library.store for project in self._open.values())
        return [notice for store in stores for notice in store.take_notices()]

    def close(self) -> None:
        while self._open:
            self._open.popitem()[1].gate.library.close()


def settings_of(project: Project, log: LogLine) -> Settings:
    """A project's settings, for a hook, which cannot wait long for a lock."""
    settings, notices = load_settings(project)
    log.note_first(notices)
    settings.limits.lock_seconds = min(settings.limits.lock_seconds, _LOCK_SECONDS)
    return settings
