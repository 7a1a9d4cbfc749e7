"""The places where a project's memories live."""

import os
import re
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path

from memtui.engine.base.memory import Metadata
from memtui.engine.base.project import STORE_FOLDER, Project
from memtui.engine.config.settings import Settings
from memtui.engine.sources.other_programs import INDEX_FILE, INDEXED_KINDS, annotate, kind_of, stores_inside

LOCAL_FOLDER = f"{STORE_FOLDER}/memory"
DEFAULT_FOLDER = "general"
SUFFIXES = (".md", ".markdown")
#: Folders that never hold memories.
PASSED_OVER = frozenset({".git", STORE_FOLDER, "node_modules", ".venv", ".obsidian", ".trash", ".."})
#: The sources that every project has.
OWN_NAMES = ("specs", "memory", "local")
#: An entry of the setting `sources` that starts with this turns a source off.
EXCLUSION = "!"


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
    #: Which program's store it is: a key of `stores.KINDS`, or empty.
    kind: str = ""
    #: What its memories' folders start with, where that is not `name`.
    heading: str = ""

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
        return folder_name not in PASSED_OVER

    def folder_of(self, below: str) -> str:
        parent = below.rpartition("/")[0]
        if self.name in ("memory", "local"):
            return parent or DEFAULT_FOLDER
        return "/".join(filter(None, (self.heading or self.name, parent)))

    def annotate(self, metadata: Metadata, path: str, data: bytes) -> None:
        """Add what the store's conventions say about the file at this stored path."""
        annotate(self.kind, self.below(path) or "", metadata, data)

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


class LinkTarget(Source):
    """An outside folder that a source in the project links to. Adding it lets that link be followed."""

    def accepts(self, below: str) -> bool:
        return False

    def enters(self, folder_name: str) -> bool:
        return False


def is_local(path: str) -> bool:
    """Whether a stored path is in `.memtui/memory/`, out of git."""
    return path.startswith(LOCAL_FOLDER + "/")


def find_sources(project: Project, settings: Settings) -> list[Source]:
    """In order of precedence: a file belongs to the first source that accepts it."""
    with os.scandir(project.root) as entries:
        names = sorted(entry.name for entry in entries if entry.is_dir(follow_symlinks=False) or entry.is_symlink())
    excluded = {stored_form(project, entry[1:]) for entry in settings.sources if entry.startswith(EXCLUSION)}
    inside = [
        source
        for base, kind in stores_inside(project.root, names)
        if base not in excluded
        for source in _store(project, base, kind, expected=False)
    ]
    sources: list[Source] = [SpecsSource("specs", base) for base in _specs_folders(project, names)]
    sources += [source for source in inside if source.kind == "openclaw"]  # it owns `memory/`
    sources += [Source("memory", "memory"), Source("local", LOCAL_FOLDER)]
    sources += [source for source in inside if source.kind != "openclaw" and source.base != "memory"]
    for entry in dict.fromkeys(settings.sources):
        if not entry.startswith(EXCLUSION) and stored_form(project, entry) not in excluded:
            sources += sources_of(project, entry)
    return _without_second_paths(project, sources)


def stored_form(project: Project, entry: str) -> str:
    """An entry of the setting `sources`, in the form in which two spellings compare equal."""
    return project.relative(os.path.expanduser(entry))


def sources_of(project: Project, entry: str) -> list[Source]:
    """What one entry of the setting `sources` stands for: a folder, a file or a glob."""
    parts = Path(stored_form(project, entry)).parts
    # A closing slash says that brackets are part of a folder's name, as in `Notes [work]/`.
    wildcard = r"[*?]" if entry.endswith("/") else r"[*?\[]"
    fixed = next((n for n, part in enumerate(parts) if re.search(wildcard, part)), len(parts))
    if fixed == len(parts) and entry.lower().endswith(SUFFIXES):
        fixed -= 1
    base, pattern = Path(*parts[:fixed]), "/".join(parts[fixed:])
    folder = project.root / base
    kind = "" if pattern else kind_of(folder)
    if kind and (base.parts or kind not in INDEXED_KINDS):  # many a repository has a MEMORY.md of its own
        return _store(project, base.as_posix(), kind, expected=True)
    name = f"{folder.parent.name}-{folder.name}" if folder.name in OWN_NAMES else folder.name
    return [Source(name, base.as_posix(), pattern, foreign=base.is_absolute(), expected=True)]


def locate(sources: list[Source], path: str) -> tuple[Source, str] | None:
    """The source that a stored path belongs to, and the memory's folder."""
    for source in sources:
        below = source.below(path)
        if below and source.accepts(below):
            return source, source.folder_of(below)
    return None


def _specs_folders(project: Project, names: list[str]) -> list[str]:
    """`specs/`, and `specs/` in each hidden folder, without the links that lead from one to another."""
    hidden = [name for name in names if name[0] == "." and name not in (".git", STORE_FOLDER)]
    found = [f"{name}/specs" for name in hidden if os.path.isdir(project.root / name / "specs")]
    real = {os.path.realpath(project.root / base) for base in ("specs", *found)}
    bases = [base for base in ("specs", *found) if str(project.root / base) in real]
    linked = real - {str(project.root / base) for base in bases}
    return bases + [base for base in ("specs", *found) if os.path.realpath(project.root / base) in linked]


def _without_second_paths(project: Project, sources: list[Source]) -> list[Source]:
    """Otherwise each file behind such a link would be two memories."""
    if not any(os.path.isabs(source.base) for source in sources):
        return sources
    linked = {os.path.realpath(project.root / source.base) for source in sources if not os.path.isabs(source.base)}
    return [LinkTarget(**asdict(source)) if source.base in linked else source for source in sources]


def _store(project: Project, base: str, kind: str, *, expected: bool) -> list[Source]:
    name = (project.root / base).name
    heading = f"{kind}/{name}" if kind == "claude-agent" else name if kind in ("obsidian", "basic-memory") else ""
    if kind != "openclaw":
        return [Source(kind, base, foreign=True, expected=expected, kind=kind, heading=heading)]
    # The rest of a workspace is the agent's instructions and its work.
    daily = Source(kind, project.relative(f"{base}/memory"), foreign=True, kind=kind)
    return [daily, Source(kind, base, INDEX_FILE, foreign=True, expected=expected, kind=kind)]
