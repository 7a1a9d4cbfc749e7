"""What each agent client loads when it is started in a folder."""

import os
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from memtui.engine.base.errors import InvalidInput
from memtui.engine.base.paths import real_path
from memtui.engine.base.project import Project
from memtui.engine.markdown.document import Document
from memtui.engine.sources.documents import read_document
from memtui.engine.sources.globs import MARKDOWN
from memtui.engine.sources.limits import MOST_IMPORTS
from memtui.engine.sources.links import all_links
from memtui.engine.sources.program import Program
from memtui.engine.sources.programs import PROGRAMS
from memtui.engine.sources.start import Edits, Start, StartFile

#: By the name that commands take, with those first whose rules are certain.
CLIENTS = {
    program.client: program
    for program in sorted(PROGRAMS, key=lambda program: not program.is_certain)
    if program.client
}
# Several clients, and several start folders, meet the same files. Skills come in hundreds.
_parsed = lru_cache(maxsize=512)(read_document)


@dataclass
class Startup:
    """What one client loads when it is started in one folder."""

    program: Program
    start: Start

    @property
    def files(self) -> list[StartFile]:
        """The client's files in the order of loading, with those that it passes over."""
        return self.start.files

    @property
    def tokens(self) -> int:
        return sum(file.tokens for file in self.files)

    @property
    def text(self) -> str:
        """What the files give the model, without the client's own words around them."""
        return "\n\n".join(file.text for file in self.files if file.text)

    @property
    def is_in_use(self) -> bool:
        return self.program.client in clients_in_use(self.start.project)

    @property
    def lost(self) -> list[StartFile]:
        """The files with text that is meant for the client, and reaches it in no file."""
        lost = [file for file in self.files if file.is_lost]
        if all(file.cut_line for file in lost):
            return lost
        said = {
            statement.key
            for file in self.files
            for statement in file.document.statements
            if file.role != "description" and file.is_sent(statement.end - 1)
        }
        return [file for file in lost if file.cut_line or not _is_said(file.document, said)]

    def file_at(self, path: str) -> StartFile | None:
        """The file with this stored path, or a link to it."""
        return next((file for file in self.files if path in (file.path, file.real_path)), None)

    def loads(self, path: str, line: int | None = None) -> bool:
        """Whether it loads all of a file at the start, or one line of it, counted from 0."""
        file = self.file_at(path)
        if file is None or file.role == "description":
            return False
        return file.loaded == "all" if line is None else file.is_sent(line)

    def loads_later(self, path: str) -> bool:
        """Whether it loads an instruction file by itself, once it reads a file that this is for."""
        return self.program.loads_later(path, self.start)

    def to_json(self) -> dict[str, Any]:
        return {
            "name": self.program.client,
            "title": self.program.title,
            "certain": self.program.is_certain,
            "tokens": self.tokens,
            "files": [_file_json(file) for file in self.files],
        }


def startup_of(
    project: Project,
    client: str,
    folder: Path | None = None,
    *,
    edits: Edits | None = None,
    skills: bool = False,
    outer_rules: bool = True,
) -> Startup:
    """What a client loads in a folder of the project, by default its root.

    `skills` adds the descriptions of skills, commands and subagents, of which there may be
    hundreds. Without `outer_rules`, the folders of rules above the start folder are left out.
    """
    if client not in CLIENTS:
        raise InvalidInput(f"There is no client {client!r}. Choose from {', '.join(CLIENTS)}.")
    real = Path(real_path(project.root / (folder or "")))
    if not real.is_dir():
        raise InvalidInput(f"{folder} is not a folder.")
    if not real.is_relative_to(project.root):
        raise InvalidInput(f"{folder} is outside the project at {project.root}.")
    program = CLIENTS[client]
    start = Start(project, real, edits or {}, _parsed)
    start.with_outer_rules = outer_rules
    program.start(start)
    if program.skips_import:
        _add_skipped_imports(start, program.skips_import)
    if skills:
        program.add_descriptions(start)
    start.files = _once_each(start.files)
    return Startup(program, start)


def startups(
    project: Project, folder: Path | None = None, *, skills: bool = False
) -> list[Startup]:
    """The start of each client whose rules are certain, and of any other that finds a file."""
    found = (startup_of(project, client, folder, skills=skills) for client in CLIENTS)
    return [startup for startup in found if startup.program.is_certain or startup.files]


def clients_in_use(project: Project) -> list[str]:
    """The clients with certain rules whose own folder is in the project or the user's home."""
    used = []
    for client, program in CLIENTS.items():
        folders = filter(None, (project.root / program.folder, program.user_folder()))
        if program.is_certain and any(map(os.path.isdir, folders)):
            used.append(client)
    return used


def _file_json(file: StartFile) -> dict[str, Any]:
    return {
        "path": file.path,
        "tokens": file.tokens,
        "loaded": file.loaded,
        "reason": file.reason,
        "cut_line": file.cut_line,
        "role": file.role,
        "sections": [
            {"name": part.name, "line": part.start + 1, "tokens": part.tokens}
            for part in file.parts
        ],
    }


def _is_said(document: Document, said: set[str]) -> bool:
    """Whether all of a file's statements are among these. One that was not read has none."""
    own = {statement.key for statement in document.statements if not statement.is_frame}
    return own <= said


def _add_skipped_imports(start: Start, reason: str) -> None:
    """List the notes that a loaded file seems to import, and that the client has passed over."""
    for importer in list(start.files):
        if importer.role not in ("instructions", "import") or "@" not in importer.text:
            continue
        for link in all_links(importer.document)[:MOST_IMPORTS]:
            is_meant = link.form == "import" and not link.doubtful and link.line in importer.sent
            if is_meant and link.target.endswith(MARKDOWN):
                file = start.add_import(importer, link.line, link.target)
                if file:
                    file.skip(reason, lost=True)


def _once_each(files: list[StartFile]) -> list[StartFile]:
    """Keep one entry for each file, a loaded one if there is any.

    A file may be passed over in one place and loaded in another, or be passed over twice.
    """
    chosen: dict[str, StartFile] = {}
    for file in sorted(files, key=lambda file: file.loaded == "none"):
        chosen.setdefault(file.real_path, file)
    return [file for file in files if chosen[file.real_path] is file]
