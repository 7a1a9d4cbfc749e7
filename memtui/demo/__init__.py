"""A project to try memtui on: an invented grocery shop, with memories, code and a
little history.
"""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import date
from pathlib import Path

from memtui.demo.agent_edits import edit_as_an_agent
from memtui.demo.history import add_history
from memtui.demo.notes import write_samples
from memtui.engine import Library, NotFound, projects, prune_recovery_copy, recovery_copies
from memtui.engine.base.paths import is_absolute
from memtui.engine.base.project import CONFIG_FILE, Project
from memtui.engine.config.loading import load_settings
from memtui.engine.config.yaml_editor import add_item
from memtui.engine.git.runner import GitError
from memtui.engine.sources.project_sources import EXCLUSION, stored_form
from memtui.engine.sources.user_notes import user_notes_folder

__all__ = ["scratch_project", "write_demo", "write_samples"]


def write_demo(folder: str | Path, today: date | None = None) -> Path:
    """The samples, with code that has moved on and changes by an agent that wait for review."""
    today = today or date.today()
    root = write_samples(folder, today)
    with suppress(GitError):  # without git there is no drift to show, but all else works
        add_history(root, today)
    _turn_off_outside_sources(Project(root))
    with Library.open(root) as library:
        edit_as_an_agent(library)
    return root


def _turn_off_outside_sources(project: Project) -> None:
    """Keep out the notes that the user has in every project.

    They are real, so trying things must not change them. They would also take the ids that the
    manual's examples use.
    """
    settings, _notices = load_settings(project)
    for entry in (user_notes_folder(), *settings.sources):
        if is_absolute(stored_form(project, entry)):
            add_item(project.root / CONFIG_FILE, ("sources",), EXCLUSION + entry)


@contextmanager
def scratch_project() -> Iterator[Path]:
    """The demo in a temporary folder, which is removed afterwards with all record of it."""
    with tempfile.TemporaryDirectory(prefix="memtui-demo-", ignore_cleanup_errors=True) as folder:
        root = write_demo(Path(folder, "larder")).resolve()
        try:
            yield root
        finally:
            for copy in recovery_copies():
                if copy.project == str(root):
                    prune_recovery_copy(copy.name)
            shutil.rmtree(root, ignore_errors=True)
            with suppress(NotFound):
                projects.drop_project(root)
