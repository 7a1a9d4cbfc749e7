"""What one type of file defines through history: the scripts of build files, for example."""

from collections.abc import Callable

from memtui.engine.findings.code.codebase import Codebase
from memtui.engine.findings.code.memo import FileVersion, Parser
from memtui.engine.git.log import Commit, PathChange


class Definitions:
    """Looks at every version of the files that `is_source` accepts.

    `parse` gives the names that a file defines. Only the `wanted` ones are kept.
    """

    def __init__(
        self, code: Codebase, wanted: set[str], is_source: Callable[[str], bool], parse: Parser
    ) -> None:
        self.history = history = code.history
        sources = filter(is_source, history.paths) if wanted else []
        versions = [(path, one.new) for path in sources for one in history.changes(path) if one.new]
        defined = code.memo.parsed(parse, versions)
        #: The clone has every version.
        self.complete = len(defined) == len(set(versions))
        self._paths: dict[str, set[str]] = {name: set() for name in wanted}
        #: For each name, the versions that define it.
        self._versions: dict[str, set[FileVersion]] = {name: set() for name in wanted}
        for (path, blob), names in defined.items():
            for name in wanted.intersection(names):
                self._paths[name].add(path)
                self._versions[name].add((path, blob))

    def files(self, name: str, commit: Commit) -> list[str]:
        """The files that define a name at a commit."""
        versions = self._versions[name]
        return sorted(
            path
            for path in self._paths[name]
            if (path, self.history.blob(path, commit)) in versions
        )

    def losses(self, name: str) -> list[PathChange]:
        """The changes by which a file stopped defining a name, or went away with it."""
        versions = self._versions[name]
        return [
            change
            for path in sorted(self._paths[name])
            for change in self.history.changes(path)
            if (path, change.old) in versions and (path, change.new) not in versions
        ]
