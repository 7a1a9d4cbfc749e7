"""Where a memory may be written, and under which name."""

import os
import re
from collections.abc import Container
from datetime import datetime
from itertools import count

from memtui.engine.base.project import Project
from memtui.engine.editing.new_file import file_name
from memtui.engine.sources.other_programs import AGENT_FOLDERS, FIXED_FOLDERS
from memtui.engine.sources.sources import Source, SpecsSource, locate
from memtui.engine.storage.catalog import Catalog


def free_path(catalog: Catalog, home: str, moment: datetime, title: str, taken: Container[str]) -> str:
    """For a new memory in the folder `home`. A forgotten memory keeps its claim, so that it can come back."""
    paths = (os.path.join(home, file_name(moment, title, attempt)) for attempt in count(1))
    unclaimed = (path for path in paths if path not in taken and catalog.last_known(path) is None)
    return next(path for path in unclaimed if not os.path.lexists(catalog.store.project.absolute(path)))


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
