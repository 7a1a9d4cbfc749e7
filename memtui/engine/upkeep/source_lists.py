"""Edit the lists of sources in the project's and the user's config."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from memtui.engine.base.paths import expand_home, real_path
from memtui.engine.config.loading import project_config_file, read_yaml_file, user_config_file
from memtui.engine.config.settings import ProjectSource
from memtui.engine.library import Library
from memtui.engine.sources.project_sources import stored_form

# Every `memtui index` imports this module, and needs no YAML.
if TYPE_CHECKING:
    from memtui.engine.config.yaml_editor import Keys


class SourceLists:
    """One project's two lists: the shared one in `memtui.yaml`, and the user's personal one."""

    def __init__(self, library: Library) -> None:
        self.library = library
        self.project = library.store.project

    def projects(self) -> dict[str, Any]:
        """The user's settings for single projects, by root."""
        if not user_config_file().exists():
            return {}
        projects = read_yaml_file(user_config_file()).get("projects")
        return projects if isinstance(projects, dict) else {}

    def personal(self) -> "tuple[Path, Keys]":
        """The file and keys of the user's list of sources for this project."""
        root = self.project.root.as_posix()
        spellings = (key for key in self.projects() if real_path(expand_home(key)) == root)
        return user_config_file(), ("projects", next(spellings, root), "sources")

    def shared(self) -> "tuple[Path, Keys]":
        """The file and keys of the project's own list of sources.

        A clone's `memtui.yaml` could be a link to any file of the user's, so a link is not used.
        """
        file = project_config_file(self.project)
        return self.personal() if file.is_symlink() else (file, ("sources",))

    def put(self, file: Path, keys: "Keys", entry: str) -> None:
        """Add an entry to one list, and to the settings in force."""
        from memtui.engine.config.yaml_editor import add_item, list_in

        if entry not in list_in(file, keys):  # it may be there for an earlier project at this path
            add_item(file, keys, entry)
        if (file, keys) == self.personal():
            self.library.store.added_sources.claim(
                [ProjectSource(self.project.root.as_posix(), entry)]
            )
            self.library.store.refresh_recovery_copy()
        self.library.settings.sources += (entry,)

    def drop(self, path: str, prefix: str = "") -> None:
        """Take the entries for a path out of this project's lists and of the settings in force."""
        for entry in dict.fromkeys(self.library.settings.sources):
            place = stored_form(self.project, entry.removeprefix(prefix))
            if entry.startswith(prefix) and place == path:
                self._drop_entry(entry)

    def _drop_entry(self, entry: str) -> None:
        from memtui.engine.config.yaml_editor import list_in, remove_item

        self.library.store.added_sources.release(entry)
        self.library.store.refresh_recovery_copy(())
        for file, keys in dict.fromkeys((self.personal(), self.shared())):
            if count := list_in(file, keys).count(entry):
                remove_item(file, keys, entry)
                # Any further one comes from a list for all projects, and stays in force.
                remaining = list(self.library.settings.sources)
                for _ in range(min(count, remaining.count(entry))):
                    remaining.remove(entry)
                self.library.settings.sources = tuple(remaining)
