"""The places where a project's memories live."""

import os
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from memtui.engine.config.settings import Settings
from memtui.engine.project import STORE_FOLDER, Project

LOCAL_FOLDER = f"{STORE_FOLDER}/memory"
DEFAULT_FOLDER = "general"
SUFFIXES = (".md", ".markdown")


@dataclass(frozen=True)
class Source:
    """A folder whose Markdown files are memories."""

    name: str
    #: In the stored form: from the project root, or absolute.
    base: str
    #: A glob that paths below `base` must match. Empty takes all.
    pattern: str = ""
    #: Another program owns the files: settings stay out of them, and cleanup never removes them in bulk.
    foreign: bool = False
    #: Someone asked for this source, so its absence is a fault, not a deletion.
    expected: bool = False

    def below(self, path: str) -> str | None:
        """The part of a stored path below `base`, if there is one."""
        if self.base == ".":
            return None if path.startswith("/") else path
        return path[len(self.base) + 1 :] if path.startswith(self.base + "/") else None

    def accepts(self, below: str) -> bool:
        *folders, name = below.split("/")
        if not name.lower().endswith(SUFFIXES) or name.startswith((".#", "._")):
            return False
        return all(map(self.enters, folders)) and (not self.pattern or bool(self._glob.fullmatch(below)))

    def enters(self, folder_name: str) -> bool:
        return folder_name not in (".git", STORE_FOLDER, "node_modules", ".venv", ".obsidian", ".trash", "..")

    def folder_of(self, below: str) -> str:
        parent = below.rpartition("/")[0]
        if self.name in ("memory", "local"):
            return parent or DEFAULT_FOLDER
        return f"{self.name}/{parent}" if parent else self.name

    @cached_property
    def _glob(self) -> re.Pattern[str]:
        wildcards = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
        parts = re.findall(r"\*\*/|\*\*|\[[\w-]+\]|.", self.pattern)
        regex = "".join(wildcards.get(part) or (part if len(part) > 1 else re.escape(part)) for part in parts)
        # A glob that matches a folder takes all that is in it.
        return re.compile(regex + "(?:/.*)?", re.IGNORECASE | re.DOTALL)


class SpecsSource(Source):
    """`specs/<folder>/memory/`, the layout that memtui also saves in."""

    def accepts(self, below: str) -> bool:
        return "/memory/" in "/" + below.lower() and super().accepts(below)

    def folder_of(self, below: str) -> str:
        return below[: max(0, ("/" + below.lower()).rindex("/memory/") - 1)] or DEFAULT_FOLDER


def find_sources(project: Project, settings: Settings) -> list[Source]:
    """In order of precedence: a file belongs to the first source that accepts it."""
    sources: list[Source] = [SpecsSource("specs", base) for base in _specs_folders(project)]
    sources += [Source("memory", "memory"), Source("local", LOCAL_FOLDER)]
    sources += [_configured(project, entry) for entry in settings.sources]
    return sources


def locate(sources: list[Source], path: str) -> tuple[Source, str] | None:
    """The source that a stored path belongs to, and the memory's folder."""
    for source in sources:
        below = source.below(path)
        if below and source.accepts(below):
            return source, source.folder_of(below)
    return None


def _specs_folders(project: Project) -> list[str]:
    """`specs/`, and `specs/` in each hidden folder, without the links that lead from one to another."""
    with os.scandir(project.root) as entries:
        hidden = sorted(e.name for e in entries if e.name[0] == "." and e.name not in (".git", STORE_FOLDER))
    found = [f"{name}/specs" for name in hidden if os.path.isdir(project.root / name / "specs")]
    real = {os.path.realpath(project.root / base) for base in ("specs", *found)}
    bases = [base for base in ("specs", *found) if str(project.root / base) in real]
    linked = real - {str(project.root / base) for base in bases}
    return bases + [base for base in ("specs", *found) if os.path.realpath(project.root / base) in linked]


def _configured(project: Project, entry: str) -> Source:
    parts = Path(project.relative(os.path.expanduser(entry))).parts
    fixed = next((n for n, part in enumerate(parts) if re.search(r"[*?\[]", part)), len(parts))
    if fixed == len(parts) and entry.lower().endswith(SUFFIXES):
        fixed -= 1
    base = Path(*parts[:fixed])
    name = base.name or project.root.name
    return Source(name, base.as_posix(), "/".join(parts[fixed:]), foreign=base.is_absolute(), expected=True)
