"""Where a memory may be written."""

from memtui.engine.base.project import Project
from memtui.engine.sources.sources import Source, awaited_sources, locate


def is_place_for_memory(project: Project, sources: list[Source], path: str) -> bool:
    """Whether a source holds this path, or will as soon as its folder is made."""
    return bool(locate(sources, path) or locate(awaited_sources(project, path), path))
