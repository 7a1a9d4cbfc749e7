"""What clients load by themselves, kept while the instruction files stay the same."""

from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from memtui.engine.base.memory import INSTRUCTIONS
from memtui.engine.base.text_files import content_hash
from memtui.engine.library import Library
from memtui.engine.search.query import Filter
from memtui.engine.storage.catalog import IndexedFile

if TYPE_CHECKING:
    from memtui.engine.markdown.document import Document
    from memtui.engine.markdown.statements import Statement
    from memtui.engine.sources.startup import Startup


#: A statement under its headings. It is the same in every copy of a file, whatever the title.
Said = tuple[str, ...]


class Loaded:
    """What one client loads in one folder."""

    def __init__(self, startup: "Startup") -> None:
        self.startup = startup

    @cached_property
    def said(self) -> set[Said]:
        files = (file for file in self.startup.files if file.role != "description" and file.sent)
        return {
            said
            for file in files
            for statement, said in said_in(file.document).items()
            if self.startup.loads(file.path, statement.end - 1)
        }


@lru_cache(maxsize=256)
def said_in(document: "Document") -> "dict[Statement, Said]":
    return {
        one: (*(above.key for above in one.ancestors if above.level != 1), one.key)
        for one in document.statements
    }


class Startups:
    """What clients load in a project, which takes longer to work out than the rest of a hook.

    What is not in the index, such as a client's settings, is read once in each session, as the
    client does.
    """

    def __init__(self, library: Library) -> None:
        self._library = library
        self._version = ""
        self._session = ""
        self._known: dict[tuple[str, Path], Loaded] = {}

    def of(self, client: str, folder: Path) -> Loaded:
        from memtui.engine.sources.startup import startup_of  # it imports the parser

        if self._version != (version := self.version):
            self._version = version
            self._known.clear()
        if (client, folder) not in self._known:
            startup = startup_of(self._library.store.project, client, folder)
            self._known[client, folder] = Loaded(startup)
        return self._known[client, folder]

    def enter(self, session: str) -> None:
        """Start anew in another session. A server outlives the one that `/clear` ends."""
        if session != self._session:
            self._session = session
            self._known.clear()

    @property
    def files(self) -> list[IndexedFile]:
        """The project's instruction files."""

        def select() -> list[IndexedFile]:
            ids = self._library.matching([Filter("source", (INSTRUCTIONS,))])
            return [file for file in self._library.catalog.files() if file.id in ids]

        return self._library.catalog.remember("instruction files", select)

    @property
    def version(self) -> str:
        """Differs whenever one of those does."""
        return content_hash(repr([(file.id, file.path, file.hash) for file in self.files]).encode())
