"""What an adapter says about a program, and the tools that adapters share."""

import json
import os
import re
from collections.abc import Callable, Iterable, Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeGuard

from memtui.engine.base.memory import Metadata
from memtui.engine.base.paths import expand_home, is_absolute, real_path
from memtui.engine.base.platform import application_folders
from memtui.engine.sources.limits import IndexRules

if TYPE_CHECKING:
    from memtui.engine.markdown.document import Document
    from memtui.engine.markdown.template import Template
    from memtui.engine.sources.start import Start

#: The file in which several programs list their other memories.
INDEX_FILE = "MEMORY.md"
#: The note on a store that all of a user's projects share.
SHARED = "not specific to this project"
#: Why a rule is not loaded at the start.
AT_TIMES = "it applies only to some files, or on request"

#: A folder, and a note on where it comes from.
Place = tuple[Path, str]

# A string, which stays, or else a comment or a trailing comma.
_JSON_EXTRAS = r'("(?>[^"\\]|\\.)*+"?)|//.*|/\*(?s:.*?)(?:\*/|\Z)|,(?=(?>\s|//.*+)*+[\]}])'
_INLINE_TAG = r"(?<!\S)#(?!(?:[0-9a-fA-F]{3}){1,2}(?![\w/-]))([^\W\d][\w/-]*)"  # not a colour


class LinkForm(NamedTuple):
    """A program's own way to refer to a file."""

    name: str
    #: Such a link, with `{}` for its target.
    template: str
    #: Matches the whole link. It has the group `target`, and may have `label` and `anchor`.
    pattern: str
    #: Given the stored path of the file that holds the link: the folders to look in, in order.
    folders: Callable[[str], tuple[str, ...]] = lambda _origin: ("",)
    #: What the program adds to a target that lacks it.
    suffix: str = ""
    #: How a space in a target is written.
    space: str = " "
    #: It counts between backticks too.
    in_code: bool = False
    #: In an instruction file, the agent loads the target with it.
    imports: bool = False

    def written(self, target: str) -> str | None:
        """A target as it is typed in this syntax. None if it cannot be."""
        typed = target.replace(" ", self.space)
        return typed if re.fullmatch(self.pattern, self.template.format(typed)) else None

    def file_named(self, target: str) -> str:
        return target if target.endswith(self.suffix) else target + self.suffix

    @property
    def clue(self) -> str:
        """Text that every such link holds."""
        return self.template.partition("{}")[0].removeprefix("[")


class StoreKind:
    """A kind of folder in which a program keeps memories.

    The project is searched for these before every command, so a search looks at only a few names.
    """

    #: What `source:` takes in a query.
    name: str
    label: str
    #: The folders that are read with no set-up, from the project's root. The last part may be `*`.
    inside: tuple[str, ...] = ()
    #: It lies in the spec folders, wherever those are.
    in_specs = False
    #: The subfolder and glob of each part that is read.
    parts: tuple[tuple[str, str], ...] = (("", ""),)
    #: What its memories' folders start with, if not the name. `{folder}` is the store's own name.
    heading = ""
    index: IndexRules | None = None
    #: Any link finds a file by its name alone, as wiki links do.
    links_by_name = False
    #: `annotate` has something to add, so each file is parsed for it.
    has_conventions = False

    def outside(self, root: Path) -> Iterable[Place]:
        """The folders outside this project that are offered to it. They need not exist."""
        return ()

    def of_project(self, root: Path) -> Iterable[Place]:
        """The outside folders named after the project, which a clone cannot have chosen."""
        return ()

    def projects(self) -> Iterable[tuple[Path, Path]]:
        """The root of each project that has such a store outside it, and the store."""
        return ()

    def orphans(self) -> Iterable[Path]:
        """The stores of projects that have been moved, renamed or deleted."""
        return ()

    def recognises(self, folder: Path) -> bool:
        """Whether a folder is such a store."""
        return any(ends_with(folder, place) for place in self.inside)

    def may_be(self, folder: Path) -> bool:
        """Whether a folder that no kind recognises is taken for such a store."""
        return False

    def was_deleted(self, folder: Path) -> bool:
        """Whether a missing store is surely gone, and not on a disk that is not mounted."""
        return False

    def annotate(self, metadata: Metadata, below: str, document: "Document") -> None:
        """Add what the program's conventions say about a file, at this path within the store."""


class Program:
    """The adapter for one program. Paths are from the project's root; a folder ends with `/`."""

    title: str
    #: What commands call it, if it is an agent client.
    client = ""
    #: Its own folder in a project, which shows that it is used there.
    folder = ""
    #: `make clients` compares `start` with the real client.
    is_certain = False
    #: Why it does not follow an import that `start` has passed over.
    skips_import = ""
    stores: tuple[StoreKind, ...] = ()
    #: The instruction files, and folders of them, that it loads by itself.
    instructions: tuple[str, ...] = ()
    #: Those of them that it also loads from any subfolder.
    nested: tuple[str, ...] = ()
    #: The folders of its skills, slash commands and subagent definitions.
    skills: tuple[str, ...] = ()
    links: tuple[LinkForm, ...] = ()
    #: The files and folders that stay out of git by convention, wherever they lie.
    personal: tuple[str, ...] = ()
    #: The files that name the spec folder being worked in.
    active_markers: tuple[str, ...] = ()

    def template_of(self, document: "Document") -> "Template | None":
        """What it has stamped into a note, if the note bears its marks."""
        return None

    def has_instructions_at(self, path: str) -> bool:
        """Whether a path from the root is one of its instruction files."""
        folders = tuple(place for place in self.instructions if place.endswith("/"))
        return path in self.instructions or path.startswith(folders)

    def loads_at_start(self, path: str, keys: Mapping[str, object]) -> bool:
        """Whether an instruction file is always loaded.

        `keys` is its frontmatter, in lower case.
        """
        return True

    def start(self, start: "Start") -> None:
        """List the files that it meets when it is started in a folder, in the order of loading."""
        for place in self.instructions:
            pattern = f"{place}**/*.{{md,mdc}}" if place.endswith("/") else place
            for file in start.add_all(start.project.root, pattern):
                if not self.loads_at_start(file.path, file.keys):
                    file.skip(AT_TIMES)

    def add_descriptions(self, start: "Start") -> None:
        """List the skills, commands and subagents of which it tells the model."""

    def loads_later(self, path: str, start: "Start") -> bool:
        """Whether it loads an instruction file by itself, once it reads a file that this is for."""
        return False

    def user_folder(self) -> Path | None:
        """Where it keeps the user's own settings."""
        return None

    def folder_file(self, start: "Start") -> str:
        """The name of the file in a subfolder that it loads once it works there. Empty if none."""
        return ""

    def path_rule(self, name: str, globs: list[str]) -> tuple[str, dict[str, object]] | None:
        """The path and frontmatter of a new rule that it loads only for these files."""
        return None


def ends_with(folder: Path, place: str) -> bool:
    """Whether the last parts of a folder's path match these, in which `*` stands for any text."""
    wanted = place.split("/")
    if len(folder.parts) <= len(wanted):
        return False
    pairs = zip(folder.parts[-len(wanted) :], wanted, strict=True)
    # Only a pattern is worth compiling.
    return all(fnmatchcase(name, part) if "*" in part else name == part for name, part in pairs)


def home(default: str = "~", variable: str = "") -> Path:
    """A program's folder among the user's files, which an environment variable may move."""
    return Path(real_path(expand_home(os.environ.get(variable) or default)))


def config_folders() -> tuple[Path, ...]:
    """Where desktop apps keep their settings."""
    return tuple(map(home, application_folders()))


def subfolders(folder: Path) -> list[str]:
    try:
        with os.scandir(folder) as entries:
            return sorted(entry.name for entry in entries if os.path.isdir(entry))
    except OSError:
        return []


def read_settings(path: Path) -> dict[str, object]:
    """Another program's JSON settings, which may have comments. Unreadable ones are empty."""
    if not os.path.isfile(path):
        return {}
    try:
        data = path.read_bytes()
        text = data.decode(json.detect_encoding(data))
        value = json.loads(re.sub(_JSON_EXTRAS, lambda match: match[1] or "", text))
    except (OSError, ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def texts_in(value: object) -> list[str]:
    """The texts in a setting that may be one, or a list of them."""
    values = value if isinstance(value, list) else [value]
    return [each for each in values if isinstance(each, str) and each and each.isprintable()]


def setting(settings: object, *keys: str) -> object:
    """The value below these keys. None if there is none."""
    for key in keys:
        settings = settings.get(key) if isinstance(settings, dict) else None
    return settings


def is_path(value: object) -> TypeGuard[str]:
    """Whether a value from another program's settings is an absolute path, or one from `~`."""
    return (
        isinstance(value, str)
        and (is_absolute(value) or value.startswith("~"))
        and value.isprintable()
    )


def prose_lines(document: "Document") -> list[str]:
    """The lines of a note without its frontmatter, comments and code."""
    lines = (line for n, line in enumerate(document.visible) if n not in document.code_lines)
    return [re.sub(r"`[^`]*`", "", line) for line in lines]


def inline_tags(document: "Document") -> list[str]:
    """The `#tags` in a note's text."""
    return [tag for line in prose_lines(document) for tag in re.findall(_INLINE_TAG, line)]
