"""Look up the memories that cite a file or a command. Refresh has indexed those, so this needs no check and no git."""

from memtui.engine.base.words import fold
from memtui.engine.parsing.commands import commands_in
from memtui.engine.storage.catalog import Catalog


def citing_path(catalog: Catalog, path: str) -> list[int]:
    """Those that cite the file, then those that cite it by the end of its path, then those that cite its folder.

    A folder at the top of the project, such as `src`, is too wide to say anything about one file.
    """
    project = catalog.store.project
    stored = project.relative(path)
    parts = stored.split("/")
    endings = ["/".join(parts[first:]) for first in range(1, len(parts))]
    folders = ["/".join(parts[:-1])] if len(parts) > 2 else []
    return _citing(catalog, [stored, f"/{stored}", project.absolute(stored).as_posix(), *endings, *folders])


def citing_command(catalog: Catalog, command_line: str) -> list[int]:
    """Those that cite a script, target or subcommand that this shell line runs, the most exact first."""
    return _citing(catalog, commands_in(command_line))


def _citing(catalog: Catalog, targets: list[str]) -> list[int]:
    source = "labels WHERE kind = 'cites' AND value = ?"
    ids = (key for target in targets for key in catalog.integers("memory_id", source, (fold(target),)))
    return list(dict.fromkeys(ids))
