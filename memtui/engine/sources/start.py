"""The start of a client in one folder, which its adapter fills with the files that it meets."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Literal, NamedTuple

from memtui.engine.base.errors import UnreadableFile
from memtui.engine.base.paths import expand_home, normal_path, real_path
from memtui.engine.base.platform import name_problem
from memtui.engine.base.project import Project
from memtui.engine.base.text_files import read_text
from memtui.engine.base.words import estimate_tokens
from memtui.engine.git.repository import find_repository
from memtui.engine.markdown.document import Document
from memtui.engine.sources.globs import matches_path
from memtui.engine.sources.limits import MOST_IMPORTS, Budget, Limit

#: Of a skill, command or subagent, only the `description` is loaded.
Role = Literal["instructions", "import", "index", "description"]
Loaded = Literal["all", "part", "none"]
#: By stored path, texts to take in place of the files', or None for no file.
Edits = Mapping[str, str | None]

_MAX_BYTES = 4_000_000
_NOT_READ = "it lies outside the project, so memtui does not read it"


class Part(NamedTuple):
    """A section of a file. Lines count from 0, without `end`."""

    #: Empty for the text that is under no heading.
    name: str
    start: int
    end: int
    #: An estimate, whether or not it is loaded.
    tokens: int


@dataclass(eq=False)
class StartFile:
    """A file that a client loads at its start, or that one might expect it to."""

    #: Where the client finds it.
    place: Path
    #: The stored form of `place`, and of the file that it is a link to.
    path: str
    real_path: str
    role: Role
    #: Empty if memtui may not read it.
    document: Document
    #: What reaches the model, by the number of its line from 0.
    sent: dict[int, str] = field(default_factory=dict)
    loaded: Loaded = "all"
    #: Why it is not loaded, or not counted, in full.
    reason: str = ""
    #: The first line that a limit keeps from being loaded in full, counted from 1.
    cut_line: int | None = None
    limit: Limit | None = None
    #: What is not loaded was written for this client, which will not load it later either.
    is_lost: bool = False
    #: The file that imports it, and the line from 0.
    importer: "tuple[StartFile, int] | None" = None
    #: The other files that take its place, or use up its limit.
    caused_by: "list[StartFile]" = field(default_factory=list)
    #: A line that would have it loaded, if it were added to the first of those.
    cure: str = ""

    @property
    def text(self) -> str:
        return "\n".join(self.sent.values()).strip("\n")

    @property
    def tokens(self) -> int:
        """An estimate."""
        return estimate_tokens(self.text)

    @property
    def keys(self) -> dict[str, object]:
        """Its frontmatter, with the keys in lower case."""
        values = self.document.frontmatter_values
        return {str(key).lower(): value for key, value in values.items()}

    @property
    def parts(self) -> list[Part]:
        """Its main sections, with their subsections, and the text above them."""
        if self.role == "description":
            return []
        parts = []
        for name, start, end in main_sections(self.document):
            text = "\n".join(self.document.visible[start:end]).strip()
            parts.append(Part(name, start, end, estimate_tokens(text)))
        return parts

    def imports(self, pattern: str) -> Iterator[tuple[int, str]]:
        """The line and target of each match of a pattern, outside any pair of backticks."""
        text = "\n".join(self.document.lines)
        matches = re.finditer(rf"(?s)(`++).*?\1|{pattern}", text) if "@" in text else ()
        line = position = 0
        for match in islice((match for match in matches if match[2]), MOST_IMPORTS):
            line += text.count("\n", position, match.start())
            position = match.start()
            yield line, match[2]

    def is_past_cut(self, line: int) -> bool:
        """Whether a limit keeps a line, counted from 0, from being loaded in full."""
        return self.cut_line is not None and line + 1 >= self.cut_line

    def is_sent(self, line: int) -> bool:
        return line in self.sent and not self.is_past_cut(line)

    def value(self, key: str) -> str:
        """A text in its frontmatter. Empty if there is none."""
        found = self.keys.get(key)
        return found.strip() if isinstance(found, str) else ""

    def skip(self, reason: str, *, lost: bool = False) -> None:
        """Record that the client does not load it."""
        self.sent = {}
        self.loaded = "none"
        self.reason = reason
        self.is_lost = lost

    def cut(self, line: int, reason: str) -> None:
        """Record that the client stops before this line, counted from 1."""
        self.sent = {number: text for number, text in self.sent.items() if number < line - 1}
        self.loaded = "part" if self.text else "none"
        self.cut_line = line
        self.reason = reason
        self.is_lost = True

    def keep_within(self, budget: Budget) -> None:
        """Record how much of an index the client loads."""
        self.limit = budget.limit
        if budget.cut_line:
            self.cut(budget.cut_line, f"it has {budget.limit}")

    @property
    def name(self) -> str:
        """What a skill, command or subagent is called."""
        default = self.place.parent.name if self.place.name == "SKILL.md" else self.place.stem
        return self.value("name") or default

    def describe(self, name: str, description: str) -> None:
        """Record that the client loads only the name of this skill or command, and these words."""
        self.sent = {0: f"{name}: {description}" if description else name}
        self.loaded = "part"
        self.reason = "the rest is loaded when it is used"


class Start:
    """Gathers the files that a client loads when it starts.

    With `edits`, it tries a change out.
    """

    def __init__(
        self, project: Project, folder: Path, edits: Edits, parse: Callable[[str], Document]
    ) -> None:
        self.project = project
        self.folder = folder
        self.repository = find_repository(folder)
        #: The top of the checkout, or the start folder if there is none.
        self.top = self.repository.top if self.repository else folder
        #: Every folder from the file system's root down to the start folder.
        self.folders = [*reversed(folder.parents), folder]
        #: Those of them from `top` on.
        self.path = self.folders[self.folders.index(self.top) :]
        #: In the order in which the client meets them.
        self.files: list[StartFile] = []
        #: If false, folders of rules outside the start folder are passed over, to save time.
        self.with_outer_rules = True
        self._edits = edits
        self._parse = parse

    def add(
        self, place: Path, role: Role = "instructions", named_by: Path | None = None
    ) -> StartFile | None:
        """List a file as loaded in full. None if it is absent, or is loaded already.

        `named_by` is the file that imports or lists it. What the project's files name or link to
        is read only inside the project, or a clone could have any file of the user's shown.
        """
        place = Path(normal_path(place))
        if not self.exists(place):
            return None
        real = Path(real_path(place))
        stored = self.project.relative(real)
        if self.loads(stored):
            return None
        text, reason = "", _NOT_READ
        if self.is_inside(real) or not self._is_projects_choice(named_by or place):
            text, reason = self._read(real, stored)
        file = StartFile(place, self.project.relative(place), stored, role, self._parse(text))
        file.sent = dict(enumerate(file.document.lines))
        file.reason = reason
        self.files.append(file)
        return file

    def add_all(
        self, folder: Path, pattern: str, role: Role = "instructions"
    ) -> Iterator[StartFile]:
        """List the files below a folder that match a glob, each when its turn comes."""
        if not (self.with_outer_rules or folder.is_relative_to(self.folder)):
            return
        for place in self.matching(folder, pattern):
            if file := self.add(place, role):
                yield file

    def add_import(
        self, importer: StartFile, line: int, target: str, folder: Path | None = None
    ) -> StartFile | None:
        """List the file that an import names, from a folder: by default the importing file's."""
        # Windows would give `a.md` for `a.md.`, which the clients take as it is written.
        if not target.isprintable() or name_problem(os.path.basename(target)):
            return None
        place = (folder or importer.place.parent) / expand_home(target)
        file = self.add(place, "import", named_by=importer.place)
        if file:
            file.importer = (importer, line)
        return file

    def add_skills(
        self,
        places: Iterable[Path],
        described: Callable[[StartFile], tuple[str, str]] | None = None,
    ) -> Iterator[StartFile]:
        """List skills, commands or subagents. Of those with one name, the first is loaded.

        `described` gives a name and a description, if those are not the ones in the frontmatter.
        """
        named: dict[str, StartFile] = {}
        for place in places:
            if file := self.add(place, "description"):
                name, words = (
                    described(file) if described else (file.name, file.value("description"))
                )
                file.describe(name, words)
                first = named.setdefault(name, file)
                if first is file:
                    yield file
                else:
                    file.skip(f"{first.path} has the same name")

    def exists(self, place: Path) -> bool:
        if self._edits and (stored := self.project.relative(place)) in self._edits:
            return self._edits[stored] is not None
        return os.path.isfile(place)

    def matching(self, folder: Path, pattern: str) -> list[Path]:
        """The files below a folder that match a glob."""
        try:
            wider = re.sub(r"\**\{[^{}/]*\}\**", "*", re.sub(r"\*\*$", "**/*", pattern))
            found = set(folder.glob(wider))
            if pattern.startswith("**/"):  # which enters no link, where the clients do
                links = (child for child in folder.glob("*/") if child.is_symlink())
                found.update(place for link in links for place in link.glob(wider))
        except (OSError, ValueError, IndexError, NotImplementedError):  # as for the glob `.`
            return []
        found = set(filter(os.path.isfile, found))
        planned = map(self.project.absolute, self._edits)
        found.update(place for place in planned if folder in place.parents)
        return sorted(p for p in found if matches_path(pattern, p.relative_to(folder).as_posix()))

    def loads(self, real_path: str) -> bool:
        return any(file.real_path == real_path and file.loaded != "none" for file in self.files)

    def is_inside(self, place: Path) -> bool:
        """Whether a path is in the project, or in the checkout that holds it."""
        for folder in (self.top, self.project.root):
            if place.is_relative_to(folder):
                return ".git" not in place.relative_to(folder).parts
        return False

    def _is_projects_choice(self, place: Path) -> bool:
        return self.is_inside(place) or self.is_inside(Path(real_path(place)))

    def _read(self, real: Path, real_path: str) -> tuple[str, str]:
        """A file's text, or else why there is none."""
        if real_path in self._edits:
            return self._edits[real_path] or "", ""
        try:
            return read_text(real, _MAX_BYTES), ""
        except UnreadableFile as error:
            return "", f"memtui cannot read it: {error}"


def main_sections(document: Document) -> list[tuple[str, int, int]]:
    """The name, start and end of each outermost section. A title over all of them is none."""
    headings = [heading for heading in document.outline.headings if not heading.nested]
    if headings and headings[0].level == 1 and all(other.level > 1 for other in headings[1:]):
        headings = headings[1:]
    sections: list[tuple[str, int, int]] = []
    above = document.statements_between(0, headings[0].start if headings else len(document.lines))
    if first := next((statement for statement in above if statement.kind != "heading"), None):
        sections.append(("", first.start, above[-1].end))
    for heading in headings:
        if not sections or heading.start >= sections[-1][2]:
            sections.append((heading.name, heading.start, heading.end))
    return sections
