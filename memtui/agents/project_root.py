"""Which project an agent means."""

import os
from contextlib import chdir
from pathlib import Path

from memtui.engine.base.project import Project


def find_root(given: str | None, *agent_folders: str | None) -> Path:
    """As for any command, but looking upwards from where the agent works rather than from where it started us."""
    start = next((folder for folder in agent_folders if folder and os.path.isdir(folder)), None)
    if given or not start:
        return Project.find(given).root
    with chdir(start):
        return Project.find().root
