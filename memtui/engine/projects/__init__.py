"""Every project that the user works in: list them, and search them all. Nothing here is for agents.

Each name is imported when it is first used, because a search has no time for the rest.
"""

from typing import TYPE_CHECKING

from memtui.engine.base.lazy import lazy_exports

_EXPORTS = {
    "known": "drop_project has_projects",
    "everywhere": "AllProjects Skipped",
    "overview": "ProjectSummary add_project count_waiting list_projects",
}

if TYPE_CHECKING:
    from memtui.engine.projects.everywhere import AllProjects as AllProjects
    from memtui.engine.projects.everywhere import Skipped as Skipped
    from memtui.engine.projects.known import drop_project as drop_project
    from memtui.engine.projects.known import has_projects as has_projects
    from memtui.engine.projects.overview import ProjectSummary as ProjectSummary
    from memtui.engine.projects.overview import add_project as add_project
    from memtui.engine.projects.overview import count_waiting as count_waiting
    from memtui.engine.projects.overview import list_projects as list_projects
else:
    __all__, __getattr__ = lazy_exports(__name__, _EXPORTS)
