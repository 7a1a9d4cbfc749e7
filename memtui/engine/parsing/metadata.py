"""Read a memory's metadata: frontmatter first, then the YAML block, the summary table and pasted notes."""

import math
import re
import unicodedata
from datetime import datetime, timedelta
from pathlib import PurePosixPath
from typing import Any

from memtui.engine.base.memory import SENSITIVITIES, TIERS, Metadata, known_tier
from memtui.engine.base.words import content_words, estimate_tokens
from memtui.engine.parsing.dates import AmbiguousDate, parse_date, split_dated_name
from memtui.engine.parsing.document import Document
from memtui.engine.parsing.frontmatter import Frontmatter, read_yaml_lines, unclosed_frontmatter
from memtui.engine.parsing.template import fences_within, has_substance, is_placeholder
from memtui.engine.parsing.titles import choose_title

#: The spellings of each field, as `plain_key` gives them, best first.
SPELLINGS = {
    "title": ("title",),
    "description": ("description", "summary"),
    "date": ("date", "created", "createdat", "sessiondate", "timestamp", "createdatepoch", "modified"),
    "tier": ("importancetier", "tier"),
    "type": ("contexttype", "type"),
    "tags": ("tags", "tag"),
    "triggers": ("triggerphrases", "triggers"),
    "extracted_triggers": ("extractedtriggers",),
    "topics": ("keytopics", "aliases", "alias"),
    "importance": ("importance", "importanceweight"),
    "trust": ("trust",),
    "category": ("category",),
    "concepts": ("concepts",),
    "files": ("files", "keyfiles", "filesmodified"),
    "scope": ("scope",),
    "user": ("user", "userid"),
    "channel": ("channel",),
    "session": ("session", "sessionid"),
    "sensitivity": ("sensitivity",),
    "expires": ("expires", "expiresat"),
    "origin": ("origin",),
}
MAX_DESCRIPTION = 500
MAX_LABELS = 200

_LOW_IMPORTANCE = 0.3
_QUOTED = 40
_NO_DATE = ("", "unknown", "never", "0")
# Chinese and Japanese have commas of their own.
_SEPARATOR = "[,;，；、]"
_COMMENTED_OUT = re.compile(r"\s*(?:-|[\w.-]+:)[ \t]+(#[^\W\d]\w*)")
_STRAY_SENSITIVITY = re.compile(r"""\s*["']?sensitivity["']?\s*[:=：]\W*(private|secret)\W*$""", re.IGNORECASE)
_STRAY_LINES = 50
_DEFAULT_TRIGGERS = {"memory dashboard", "session summary", "context template"}


def plain_key(key: str) -> str:
    """`importance_tier`, `importanceTier` and `**Importance Tier**` are one key."""
    return re.sub(r"[\W_]+", "", key).lower()


def read_metadata(document: Document, path: str, mtime: float) -> tuple[Metadata, list[str]]:
    """The metadata, and a warning for each value that could not be used."""
    reader = _Reader(document)
    return reader.read(PurePosixPath(path).stem, mtime), reader.warnings


def is_confidential(text: str) -> bool:
    """Whether a file says that it is private or secret."""
    return "sensitivity" in text.lower() and _Reader(Document(text)).sensitivity() != "public"


class _Layer:
    """The values from one place in the file."""

    def __init__(self, values: dict[str, Any]) -> None:
        nested = values.get("metadata")
        merged = (nested if isinstance(nested, dict) else {}) | values
        self.values = {plain_key(key): value for key, value in merged.items() if value not in (None, "")}

    def get(self, name: str) -> Any:
        return next((self.values[key] for key in SPELLINGS.get(name, (name,)) if key in self.values), None)

    def text(self, name: str) -> str:
        value = self.get(name)
        return _clean(", ".join(_strings(value))[: MAX_DESCRIPTION * 2])

    def items(self, name: str) -> tuple[str, ...]:
        value = self.get(name)
        if isinstance(value, str):
            spaced_tags = name == "tags" and not re.search(_SEPARATOR, value)
            parts = value.strip("[]").split() if spaced_tags else re.split(_SEPARATOR, value.strip("[]"))
            value = [part.strip().strip("\"'") for part in parts[: MAX_LABELS * 5]]
        items = (_clean(item[:MAX_DESCRIPTION]) for item in _strings(value))
        items = (item.lstrip("#") if name == "tags" else item for item in items)
        return tuple(dict.fromkeys(filter(None, items)))[:MAX_LABELS]


class _Reader:
    def __init__(self, document: Document) -> None:
        self.document = document
        self.warnings: list[str] = []
        frontmatter = document.frontmatter or unclosed_frontmatter(document.lines)
        if frontmatter and frontmatter.problem:
            self.warnings.append(f"broken frontmatter, {frontmatter.problem}")
        elif frontmatter:
            self._warn_of_lost_values(frontmatter)
        self.top = _Layer(frontmatter.values if frontmatter else {})
        self.block = _Layer(_metadata_block(document))
        self.pasted = _Layer(document.outline.embedded[0].values if document.outline.embedded else {})
        self.layers = [self.top, self.block, _Layer(_summary_table(document)), self.pasted]

    def read(self, stem: str, mtime: float) -> Metadata:
        named_date = split_dated_name(stem)[0]
        date = named_date or self._written_date()
        tier, importance = self._tier_and_importance()
        titles = (self.top.text("title"), self.top.text("name"), self.pasted.text("title"))
        triggers = (self.pasted if self.top.get("triggers") is None else self.top).items("triggers")
        own_extracted = self.top.get("extracted_triggers") is not None
        extracted = self.top.items("extracted_triggers") if own_extracted else self.block.items("triggers")
        return Metadata(
            title=_clean(choose_title(self.document, stem, *titles)),
            date=date or datetime.fromtimestamp(int(min(max(mtime, 0), 2**35))),
            dated_by_mtime=date is None,
            date_from="name" if named_date else "text" if date else "file",
            description=self._description(),
            tier=tier,
            type=self._text("type").lower() or "general",
            tags=self._items("tags"),
            triggers=() if set(triggers) == _DEFAULT_TRIGGERS else triggers,
            extracted_triggers=tuple(p for p in extracted if content_words(p) and p not in _DEFAULT_TRIGGERS),
            topics=tuple(topic for topic in self._items("topics") if content_words(topic)),
            importance=importance,
            trust=self._fraction("trust", 0.5),
            category=self._text("category"),
            concepts=self._items("concepts"),
            files=self._items("files"),
            scope=self.top.text("scope"),
            user=self.top.text("user"),
            channel=self._text("channel"),
            session=self._text("session"),
            sensitivity=self.sensitivity(),
            expires=self._expiry(date),
            origin=self.top.text("origin"),
            tokens=estimate_tokens(self.document.body),
        )

    def _warn_of_lost_values(self, frontmatter: Frontmatter) -> None:
        """Valid YAML that does not say what was meant, as in `tags: #billing`."""
        for number in range(frontmatter.opening + 1, frontmatter.closing):
            if match := _COMMENTED_OUT.match(self.document.lines[number]):
                self.warnings.append(f"line {number + 1}: YAML reads {match[1][:_QUOTED]} as a comment; drop the #")
                return

    def _text(self, name: str) -> str:
        return next(filter(None, (layer.text(name) for layer in self.layers)), "")

    def _items(self, name: str) -> tuple[str, ...]:
        if self.top.get(name) is not None:  # also an empty list, which someone cleared on purpose
            return self.top.items(name)
        return next(filter(None, (layer.items(name) for layer in self.layers)), ())

    def _description(self) -> str:
        written = self.top.text("description")
        if not written or is_placeholder(written):
            written = _clean(opening_text(self.document))
        return written if len(written) <= MAX_DESCRIPTION else written[: MAX_DESCRIPTION - 1] + "…"

    def _written_date(self) -> datetime | None:
        dates = (self._date(layer.text("date"), "date", warn=layer is self.top) for layer in self.layers)
        return next(filter(None, dates), None)

    def _date(self, text: str, key: str, *, warn: bool = True) -> datetime | None:
        if text.lower() in _NO_DATE:
            return None
        try:
            return parse_date(text)
        except ValueError as error:
            if warn:
                ambiguous = isinstance(error, AmbiguousDate)
                problem = "could be day first or month first" if ambiguous else "is not a date"
                self.warnings.append(f"{key} {text[:_QUOTED]!r} {problem}; write it as YYYY-MM-DD")
            return None

    def _expiry(self, date: datetime | None) -> datetime | None:
        # Only the frontmatter counts: generators stamp an expiry into every YAML block.
        days = self.top.text("ttldays")
        if self.top.text("expires") or days.lower() in _NO_DATE:
            return self._date(self.top.text("expires"), "expires")
        if not re.fullmatch(r"\d{1,5}(?:\.\d+)?", days):
            self.warnings.append(f"ttl_days {days[:_QUOTED]!r} is not a number of days")
        elif date is None:
            self.warnings.append("ttl_days has no date to count from; add one, or use expires")
        elif date.year < 9000 and float(days):
            return date + timedelta(days=float(days))
        return None

    def _tier_and_importance(self) -> tuple[str, float]:
        # Older files keep the tier under `importance`.
        names = (
            layer.text("tier") or (layer.text("importance") if known_tier(layer.text("importance")) else "")
            for layer in self.layers
        )
        written = next(filter(None, names), "normal")
        tier = known_tier(written)
        if tier is None:
            self.warnings.append(f"unknown tier {written[:_QUOTED]!r}, read as normal; use one of {', '.join(TIERS)}")
        default = _LOW_IMPORTANCE if written.lower() == "low" else 0.5
        numeric = not known_tier(self.top.text("importance"))
        return tier or "normal", self._fraction("importance", default) if numeric else default

    def _fraction(self, name: str, default: float) -> float:
        text = self.top.text(name)
        if not text:
            return default
        try:
            number = float(text.rstrip("% ").replace(",", ".")) / (100 if text.endswith("%") else 1)
        except ValueError:
            number = math.nan
        if 0 <= number <= 1:
            return number
        self.warnings.append(f"{name} {text[:_QUOTED]!r} is not a number from 0 to 1")
        return default

    def sensitivity(self) -> str:
        unreadable = "?" if self.top.get("sensitivity") else ""
        written = self._text("sensitivity").lower() or unreadable or self._stray_sensitivity()
        if written in SENSITIVITIES:
            return written
        self.warnings.append(f"unknown sensitivity {written[:_QUOTED]!r}, read as secret")
        return "secret"

    def _stray_sensitivity(self) -> str:
        """Frontmatter below a heading, or between the wrong fences, is text. That must not make a secret public."""
        start = self.document.frontmatter.closing + 1 if self.document.frontmatter else 0
        for number, line in enumerate(self.document.visible[start : start + _STRAY_LINES], start):
            match = _STRAY_SENSITIVITY.match(line)
            if match and not any(fence.start < number < fence.end for fence in self.document.outline.fences):
                self.warnings.append(
                    f"line {number + 1}: read as {match[1].lower()}, though it is outside the frontmatter; "
                    "put it at the very top, between two --- lines"
                )
                return match[1].lower()
        return "public"


def opening_text(document: Document) -> str:
    """The first paragraph of the overview, or else of the memory."""
    own = [block for block in document.blocks if not block.template]
    for block in sorted(own, key=lambda block: block.title.lower() not in ("overview", "summary")):
        paragraph: list[str] = []
        for line in document.visible[block.start : block.end]:
            if has_substance(line) and not line.lstrip().startswith(("|", "```")) and line != block.title:
                paragraph.append(line.strip())
            elif paragraph:
                break
        if paragraph:
            return " ".join(paragraph[:20])[: MAX_DESCRIPTION * 2]
    return ""


def _metadata_block(document: Document) -> dict[str, Any]:
    for heading in document.outline.headings:
        if heading.name.upper().endswith("MEMORY METADATA"):
            for fence in fences_within(document.outline, heading.start, heading.end):
                if fence.language in ("yaml", "yml"):
                    return read_yaml_lines(document.lines[fence.start + 1 : fence.end - 1], fence.start)[0]
    return {}


def _summary_table(document: Document) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for section in document.stock:
        if section.name.upper() == "SESSION SUMMARY":
            for line in document.visible[section.start : section.end]:
                cells = [cell.strip(" `*") for cell in line.strip().strip("|").split("|")]
                if len(cells) == 2:
                    values.setdefault(cells[0], cells[1])
    return values


def _strings(value: object) -> list[str]:
    """Lists within lists are opened: that is what YAML makes of a `[[wiki link]]`."""
    if isinstance(value, list):
        return [text for item in value for text in _strings(item)]
    return [value] if isinstance(value, str) else []


def _clean(text: str) -> str:
    return unicodedata.normalize("NFC", " ".join(text.split()))
