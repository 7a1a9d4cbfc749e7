"""Move a captured memory out of `.memtui/` and into the repository."""

import os
from collections.abc import Iterable
from itertools import count
from pathlib import PurePosixPath

from memtui.engine.base.errors import InvalidInput
from memtui.engine.base.formatting import naming
from memtui.engine.base.memory import Memory
from memtui.engine.base.paths import StoredPath, as_stored
from memtui.engine.editing.editor import Target
from memtui.engine.editing.fields import adoption_of
from memtui.engine.editing.save.new_file import checked_folder
from memtui.engine.history.change import FileWrite
from memtui.engine.history.operation import Operation
from memtui.engine.library import Library
from memtui.engine.markdown.frontmatter_patch import patch


def can_promote(memory: Memory) -> bool:
    return memory.source == "local" and memory.sensitivity == "public"


def promote(library: Library, targets: Iterable[Target], folder: str | None = None) -> Operation:
    """Move memories to `specs/<folder>/memory/`, by default under their own folder, as one undoable
    operation.

    Each keeps its id, date and counts. It gets ordinary trust, and automatic work leaves it alone
    from then on.
    """
    with library.journal.writing():
        memories = library.editor.resolve(targets)
        change = library.editor.new_change("promote", f"Promoted {naming(memories)}")
        for memory in memories:
            if memory.source != "local":
                raise InvalidInput(
                    f"Memory {memory.id} is not in .memtui/memory/, so it needs no promoting."
                )
            if not can_promote(memory):
                raise InvalidInput(
                    f"Memory {memory.id} is {memory.sensitivity}, "
                    "so it stays out of the repository."
                )
            content = patch(library.catalog.read(memory), adoption_of(memory))
            taken = {write.path for write in change.writes}
            path = _new_path(library, memory, checked_folder(folder or memory.folder), taken)
            change.writes += [
                FileWrite.replacing(memory, None),
                FileWrite(path, content, None, memory.title, memory.id),
            ]
        return library.journal.commit(change)


def _new_path(library: Library, memory: Memory, folder: str, taken: set[StoredPath]) -> StoredPath:
    """Where a new memory would go, but under the old name, which holds the date."""
    home = PurePosixPath(library.saver.new_file("Note", folder, {}, local=False).path).parent
    old = PurePosixPath(memory.path)
    names = (old.name if n == 1 else f"{old.stem}-{n}{old.suffix}" for n in count(1))
    paths = (as_stored(str(home / name)) for name in names)
    return next(
        path for path in paths if path not in taken and not os.path.lexists(library.root / path)
    )
