"""What is known about one memory."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from datetime import datetime
from pathlib import Path
from sys import intern
from typing import Any, Literal, Self

from memtui.engine.base.clock import day_number, day_number_at
from memtui.engine.base.formatting import short_date
from memtui.engine.base.paths import StoredPath

TIERS = ("constitutional", "critical", "important", "normal", "temporary", "deprecated")
UNDECAYING_TIERS = frozenset(TIERS[:2])
PROTECTED_TIERS = frozenset(TIERS[:3])
SENSITIVITIES = ("public", "private", "secret")
#: Stands for the day number of an undated memory: it sorts last, and is in no range of dates.
UNDATED = -1.0
#: The source of the files that an agent loads by itself, such as `CLAUDE.md`.
INSTRUCTIONS = "agent-instructions"
#: The source of skills, slash commands and subagent definitions. A search must name it.
SKILLS = "agent-skills"
#: The files of these sources are never recalled, and change only when they are named.
LOADED_BY_AGENTS = (INSTRUCTIONS, SKILLS)
#: The source of the user's notes for all projects.
USER_NOTES = "user-notes"

_TIER_ALIASES = {"high": "important", "medium": "normal", "low": "normal"}
# The fields with few values are interned, so that a hundred thousand memories share them.
_READERS: dict[str, Callable[[str], object]] = {
    **dict.fromkeys(("date", "changed", "expires"), datetime.fromisoformat),
    **dict.fromkeys(("date_from", "tier", "type", "encoding"), intern),
}

#: A memory's id, or its path.
Ref = int | str
#: Where a date was found. With `none` the memory is undated, and its date is only the file's time.
DateSource = Literal["name", "text", "git", "file", "none"]
STATED_DATES = ("name", "text")


def known_tier(text: str) -> str | None:
    """The tier that a file, a query or an argument means by this word."""
    name = _TIER_ALIASES.get(text.lower(), text.lower())
    return name if name in TIERS else None


def strictest(*sensitivities: str) -> str:
    return max(sensitivities, key=SENSITIVITIES.index)


def is_stricter(sensitivity: str, other: str) -> bool:
    return SENSITIVITIES.index(sensitivity) > SENSITIVITIES.index(other)


def is_archived(path: str) -> bool:
    return any(part == "z_archive" or part.startswith(".archive") for part in path.split("/"))


@dataclass(kw_only=True, slots=True)
class Metadata:
    """What a memory file says about itself."""

    title: str
    date: datetime
    date_from: DateSource = "text"
    #: When it was last changed, if git or the note itself tells.
    changed: datetime | None = None
    description: str = ""
    tier: str = "normal"
    type: str = "general"
    tags: tuple[str, ...] = ()
    triggers: tuple[str, ...] = ()
    extracted_triggers: tuple[str, ...] = ()
    topics: tuple[str, ...] = ()
    importance: float = 0.5
    trust: float = 0.5
    category: str = ""
    concepts: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    scope: str = ""
    user: str = ""
    channel: str = ""
    session: str = ""
    sensitivity: str = "public"
    #: Why its sensitivity or scope is uncertain. No agent gets such a memory, and its fields cannot
    #: be set.
    withheld: str = ""
    expires: datetime | None = None
    #: The automatic work that wrote the file, such as `capture`. Empty when someone chose to save
    #: it.
    origin: str = ""
    tokens: int = 0
    #: The codec that its bytes were found to be in.
    encoding: str = ""

    @property
    def states_its_date(self) -> bool:
        """Whether its name or text gives its date.

        Then neither git nor the file's time is asked.
        """
        return self.date_from in STATED_DATES

    @property
    def undated(self) -> bool:
        """Nobody knows its age, so it is never called new or stale."""
        return self.date_from == "none"

    @property
    def is_confidential(self) -> bool:
        return self.sensitivity != "public" or bool(self.withheld)

    @property
    def audience(self) -> tuple[str, str, str]:
        """Who it is for. Only memories with equal audiences can be copies of each other."""
        return self.scope, self.user, self.sensitivity

    @property
    def last_change(self) -> datetime:
        return self.changed or self.date

    @property
    def date_order(self) -> datetime:
        """The key for sorting by date, in which an undated memory is the oldest."""
        return datetime.min if self.undated else self.date

    @property
    def date_label(self) -> str:
        return "undated" if self.undated else short_date(self.date)

    def with_overrides(self, overrides: dict[str, Any], *, foreign: bool) -> Self:
        """A copy with the settings that the state keeps.

        The state may be a stranger's, so they never make a file of our own less sensitive.
        """
        kept = {"withheld": self.withheld}
        if not foreign and self.sensitivity != "public":
            kept["sensitivity"] = (
                "secret" if overrides.get("sensitivity") == "secret" else self.sensitivity
            )
        if not foreign and self.scope:
            kept["scope"] = self.scope
        return replace(self, **metadata_arguments(overrides | kept))

    def to_json(self) -> dict[str, Any]:
        return {field.name: _plain(getattr(self, field.name)) for field in fields(self)}

    def to_sparse_json(self) -> dict[str, Any]:
        """The fields as JSON, without those that have their default, which are most."""
        return {
            name: _plain(value)
            for name, default in _DEFAULTS
            if (value := getattr(self, name)) != default
        }


_DEFAULTS = [(field.name, field.default) for field in fields(Metadata)]


@dataclass(kw_only=True, slots=True)
class Memory(Metadata):
    """An indexed memory: its metadata, where it lives, and how it has been used."""

    id: int
    path: StoredPath
    folder: str
    source: str
    #: The file belongs to another program's store.
    foreign: bool
    #: SHA-256 of the file's bytes. Writes check it, so that a change made since is never
    #: overwritten.
    hash: str
    loads: int = 0
    last_loaded: float | None = None
    confidence: float = 0.5
    votes: int = 0
    #: When the same text was last saved again.
    refreshed: float | None = None
    #: In a search of all projects, the root of the one that `id` and `path` belong to.
    project: Path | None = None

    @property
    def protected(self) -> bool:
        """Whether only a person who picks it may remove it, and no bulk action or maintenance."""
        return self.tier in PROTECTED_TIERS or self.foreign

    def has_expired(self, now: float) -> bool:
        return self.expires is not None and day_number(self.expires) <= day_number_at(now)

    @property
    def is_instructions(self) -> bool:
        """The agent loads it by itself, so it is never recalled, and changes only when it
        is named.
        """
        return self.source in LOADED_BY_AGENTS

    @property
    def is_user_note(self) -> bool:
        """Every project reads it, so none checks it, and only the user changes it, by name."""
        return self.source == USER_NOTES

    @property
    def location(self) -> str:
        """Its path, in full if it is in another project."""
        return str(self.project / self.path) if self.project else self.path

    @property
    def archived(self) -> bool:
        return is_archived(self.path)

    def to_json(self) -> dict[str, Any]:
        where = {"id": self.id, "path": self.path, "folder": self.folder}
        when = {"date": self.date.date().isoformat(), "time": f"{self.date:%H:%M}"}
        values = where | Metadata.to_json(self) | when | {"archived": self.archived}
        del values["project"]
        return values | {"project": str(self.project)} if self.project else values


def metadata_arguments(values: dict[str, Any]) -> dict[str, Any]:
    """The reverse of `Metadata.to_json`."""
    restored = {}
    for key, value in values.items():
        if isinstance(value, list):
            value = tuple(map(intern, value)) if key == "tags" else tuple(value)
        elif value and key in _READERS:
            value = _READERS[key](value)
        restored[intern(key)] = value  # a keyword is matched far sooner if it is interned
    return restored


def _plain(value: object) -> object:
    if isinstance(value, datetime):
        return value.isoformat()
    return list(value) if isinstance(value, tuple) else value
