"""Where a memory may be written."""

import os
import re

from memtui.engine.base.project import Project
from memtui.engine.sources.other_programs import AGENT_FOLDERS, FIXED_FOLDERS
from memtui.engine.sources.sources import Source, SpecsSource, locate


def is_place_for_memory(project: Project, sources: list[Source], path: str) -> bool:
    """Whether a source holds this path, or will as soon as its folder is made."""
    if locate(sources, path):
        return True
    # One whose folder exists and is still not a source has been turned off.
    absent = [source for source in _found_by_folder(path) if not os.path.lexists(project.absolute(source.base))]
    return locate(absent, path) is not None


def _found_by_folder(path: str) -> list[Source]:
    """The sources that need no config, only their folder, and that could hold this path."""
    specs = re.match(r"\.[^/]+/specs(?=/)", path)
    agents = (f"{folder}/{path[len(folder) + 1 :].partition('/')[0]}" for folder in AGENT_FOLDERS)
    stores = [Source("", base) for base in (*FIXED_FOLDERS, *agents)]
    return [SpecsSource("specs", specs.group()), *stores] if specs else stores
