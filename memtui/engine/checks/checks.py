"""What a front end asks of the checks."""

from typing import TYPE_CHECKING

from memtui.engine.base.memory import Ref
from memtui.engine.base.text_files import decode
from memtui.engine.checks.citing import citing_command, citing_path
from memtui.engine.storage.catalog import Catalog

# A hook reads only what is cached, and has no time to import the parser or git.
if TYPE_CHECKING:
    from memtui.engine.parsing.citations import Citation


class Checks:
    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog

    def citations(self, ref: Ref) -> "list[Citation]":
        """The files, folders, names and commands that a memory cites, in the order of its text."""
        from memtui.engine.parsing.citations import citations_in
        from memtui.engine.parsing.document import Document

        return citations_in(Document(decode(self.catalog.read(self.catalog.get(ref))).text))

    def citing(self, *, path: str = "", command: str = "") -> list[int]:
        """The ids of the memories that cite a file, its folder or a command, the most exact first."""
        by_path = citing_path(self.catalog, path) if path else []
        by_command = citing_command(self.catalog, command) if command else []
        return list(dict.fromkeys(by_path + by_command))
