"""Where a memory may be written."""

import os
from collections.abc import Iterable

from memtui.engine.base.errors import InvalidInput
from memtui.engine.base.paths import is_absolute, real_path
from memtui.engine.base.platform import name_problem
from memtui.engine.base.project import Project
from memtui.engine.history.operation import OperationKind
from memtui.engine.sources.discovery import as_listed, stays_inside
from memtui.engine.sources.folders import PASSED_OVER, checkouts_around
from memtui.engine.sources.other_programs import ImportedInstructions
from memtui.engine.sources.project_sources import imported_source, is_place_for_memory
from memtui.engine.sources.source import LOCAL_FOLDER, Source, holder_of, is_local
from memtui.engine.sources.user_notes import is_user_note
from memtui.engine.storage.file_swap import FileState, observe

_AGENTS = ("agent", "hook")
_PROJECT_WIDE = ("audit", "cleanup", "consolidate", "fix", "import", "maintain", "restore")


def check_user_notes(
    project: Project, paths: Iterable[str], actor: str, kind: OperationKind
) -> None:
    """Raise `InvalidInput` if an agent, or work on a whole project, would change a user's note."""
    is_barred = actor in _AGENTS or kind in _PROJECT_WIDE
    if is_barred and any(is_user_note(project, path) for path in paths):
        raise InvalidInput(
            "Only the user can change a note for all projects, by naming it. Nothing was changed."
        )


def check_writable(project: Project, sources: list[Source], path: str, *, removing: bool) -> None:
    """Raise `InvalidInput` unless a source holds the path, wherever its links lead."""
    for name in os.path.splitdrive(path)[1].split("/"):
        if problem := name_problem(name):
            raise InvalidInput(f"{path} was not written: {problem}.")
    file = project.absolute(path)
    # Removing a link touches only the folder that it is in.
    reach = file.parent if removing else file
    if not (is_place_for_memory(project, sources, path) and stays_inside(project, sources, reach)):
        raise _outside(path)
    if is_local(path) and not removing and not is_local(real_path(file)):
        raise InvalidInput(
            f"{path} leads through a link out of {LOCAL_FOLDER}, so it was not written. Remove it."
        )


def with_moved_imports(
    project: Project, sources: list[Source], moves: Iterable[tuple[str, str]]
) -> list[Source]:
    """The sources, and those that imported files will have once they have moved from one path to
    another.

    Such a file is a memory only because an instruction file imports it, and the import follows it.
    """
    awaited = []
    for old, new in moves:
        holder = holder_of(sources, old)
        if holder is None or holder.kind != ImportedInstructions.name or is_absolute(new):
            continue
        if PASSED_OVER.isdisjoint(new.split("/")) and not checkouts_around(
            project, os.path.dirname(new)
        ):
            awaited.append(imported_source(new))
    return [*sources, *awaited]


def observe_inside(
    project: Project, sources: list[Source], path: str
) -> tuple[FileState | None, bytes]:
    """What is at a path from the journal or a checkpoint, without ever reading outside the project
    and its sources.
    """
    file = project.absolute(path)
    if as_listed(project, sources, path) != path:
        return None, b""  # the file that this disk would give has a path of its own
    if stays_inside(project, sources, file):
        return observe(file)
    if not stays_inside(project, sources, file.parent):
        raise _outside(path)
    return (FileState("", link=os.readlink(file)) if file.is_symlink() else None), b""


def _outside(path: str) -> InvalidInput:
    return InvalidInput(
        f"{path} is outside the memory sources, so it was not written. See `memtui sources`."
    )
