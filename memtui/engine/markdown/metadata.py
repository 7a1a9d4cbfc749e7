"""Read a memory's metadata: from its frontmatter, then its template's fields, then a
pasted note.
"""

import math
import re
import unicodedata
from datetime import datetime, timedelta
from difflib import get_close_matches
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from memtui.engine.base.clock import moment_at
from memtui.engine.base.formatting import shortened
from memtui.engine.base.memory import SENSITIVITIES, TIERS, DateSource, Metadata, known_tier
from memtui.engine.base.words import content_words, estimate_tokens
from memtui.engine.markdown.access import (
    find_doubt,
    flagged_sensitivity,
    stray_sensitivity,
    tagged_sensitivity,
)
from memtui.engine.markdown.dates import (
    AmbiguousDate,
    date_within_name,
    labelled_dates,
    parse_date,
    split_dated_name,
)
from memtui.engine.markdown.document import Document
from memtui.engine.markdown.frontmatter import unclosed_frontmatter
from memtui.engine.markdown.keys import SPELLINGS, plain_key
from memtui.engine.markdown.titles import choose_title
from memtui.engine.markdown.values import is_our_format

MAX_DESCRIPTION = 500
MAX_LABELS = 200

_LOW_IMPORTANCE = 0.3
_QUOTED = 40
_NO_DATE = ("", "unknown", "never", "0")
# Chinese and Japanese have commas of their own.
_SEPARATOR = "[,;，；、]"
# A date further down is more likely that of an entry or of an example.
_DATE_LINES = 40


class Access(NamedTuple):
    sensitivity: str
    #: Why its sensitivity or scope is uncertain, if it is. It then counts as secret.
    withheld: str


def read_metadata(document: Document, path: str, mtime: float) -> tuple[Metadata, list[str]]:
    """The metadata, and a warning for each value that could not be used."""
    reader = _Reader(document)
    return reader.read(PurePosixPath(path), mtime), reader.warnings


def read_access(document: Document) -> Access:
    """Who may see a memory, without the work of reading its other fields."""
    return _Reader(document).access()


class _Layer:
    """The values from one place in the file."""

    def __init__(self, values: dict[str, Any]) -> None:
        nested = next(
            (value for key, value in values.items() if plain_key(key) == "metadata"), None
        )
        merged = (nested if isinstance(nested, dict) else {}) | values
        self.values = {
            plain_key(key): value for key, value in merged.items() if value not in (None, "")
        }

    def get(self, name: str) -> Any:
        for key in SPELLINGS.get(name, (name,)):
            if key in self.values:
                return self.values[key]
        return None

    def text(self, name: str) -> str:
        value = self.get(name)
        return _clean(", ".join(_strings(value))[: MAX_DESCRIPTION * 2]) if value else ""

    def tier(self) -> str:
        """Older files keep it under `importance`."""
        if self.text("tier"):
            return self.text("tier")
        return self.text("importance") if known_tier(self.text("importance")) else ""

    def items(self, name: str) -> tuple[str, ...]:
        if not (value := self.get(name)):
            return ()
        if isinstance(value, str):
            spaced_tags = name == "tags" and not re.search(_SEPARATOR, value)
            parts = (
                value.strip("[]").split()
                if spaced_tags
                else re.split(_SEPARATOR, value.strip("[]"))
            )
            value = [part.strip().strip("\"'") for part in parts[: MAX_LABELS * 5]]
        items = (_clean(item[:MAX_DESCRIPTION]) for item in _strings(value))
        if name == "tags":
            items = (item.lstrip("#") for item in items)
        return tuple(dict.fromkeys(filter(None, items)))[:MAX_LABELS]


class _Reader:
    def __init__(self, document: Document) -> None:
        self.document = document
        self.warnings: list[str] = []
        frontmatter = document.frontmatter or unclosed_frontmatter(document.lines)
        if frontmatter and frontmatter.problem:
            self.warnings.append(f"broken frontmatter, {frontmatter.problem}")
        values = frontmatter.values if frontmatter else {}
        #: In another program's file a key such as `tier` may mean something else, and so is not
        #: warned about.
        self.is_ours = is_our_format(values) or document.is_generated
        self.top = _Layer(values)
        self.blocks = [_Layer(block.values) for block in document.template.field_blocks]
        self.pasted = _Layer(
            document.outline.embedded[0].values if document.outline.embedded else {}
        )
        self.layers = [self.top, *self.blocks, self.pasted]

    def read(self, path: PurePosixPath, mtime: float) -> Metadata:
        sensitivity, withheld = self.access()
        written, updated = self._dates_in_text()
        updated = self._date(self._modified(), "modified", warn=False) or updated
        date, date_from = self._date_and_source(path.stem, written, updated)
        tier, importance = self._tier_and_importance()
        pasted_title = self.pasted.text("title") if self.document.is_generated else ""
        titles = (self.top.text("title"), self.top.text("name"), pasted_title)
        return Metadata(
            title=_clean(choose_title(self.document, path, *titles)),
            date=date or moment_at(int(mtime)),
            date_from=date_from,
            changed=updated if date and updated and updated > date else None,
            description=self._description(),
            tier=tier,
            type=self._text("type").lower() or "general",
            tags=self._items("tags"),
            triggers=self._triggers(),
            extracted_triggers=self._extracted_triggers(),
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
            sensitivity=sensitivity,
            withheld=withheld,
            expires=self._expiry(date),
            origin=self.top.text("origin"),
            tokens=estimate_tokens(self.document.content()),
        )

    def access(self) -> Access:
        sensitivity = self._sensitivity()
        doubt = find_doubt(self.document, sensitivity, self.top.text("scope"))
        if doubt:
            self.warnings = [f"withheld from agents, {doubt}"]
            return Access("secret", doubt)
        return Access(sensitivity, "")

    def _triggers(self) -> tuple[str, ...]:
        layer = self.pasted if self.top.get("triggers") is None else self.top
        triggers = layer.items("triggers")
        return () if set(triggers) == self.document.template.default_triggers else triggers

    def _extracted_triggers(self) -> tuple[str, ...]:
        """The phrases that a program took from the text, as against those that somebody chose."""
        phrases = self.top.items("extracted_triggers")
        if self.top.get("extracted_triggers") is None and self.blocks:
            phrases = self.blocks[0].items("triggers")
        defaults = self.document.template.default_triggers
        return tuple(each for each in phrases if content_words(each) and each not in defaults)

    def _text(self, name: str) -> str:
        return next(filter(None, (layer.text(name) for layer in self.layers)), "")

    def _items(self, name: str) -> tuple[str, ...]:
        if self.top.get(name) is not None:  # also an empty list, which someone cleared on purpose
            return self.top.items(name)
        return next(filter(None, (layer.items(name) for layer in self.layers)), ())

    def _description(self) -> str:
        written = self.top.text("description")
        if not written or self.document.template.is_placeholder(written):
            written = _clean(opening_text(self.document))
        return shortened(written, MAX_DESCRIPTION)

    def _dates_in_text(self) -> tuple[datetime | None, datetime | None]:
        start = self.document.frontmatter.closing if self.document.frontmatter else 0
        opening = enumerate(self.document.visible[start : start + _DATE_LINES], start)
        return labelled_dates(
            line for n, line in opening if line and n not in self.document.code_lines
        )

    def _date_and_source(
        self, stem: str, written: datetime | None, updated: datetime | None
    ) -> tuple[datetime | None, DateSource]:
        """When it was written or, if it does not say, when it was last updated."""
        if date := split_dated_name(stem)[0]:
            return date, "name"
        for layer in self.layers:
            if date := self._date(layer.text("date"), "date", warn=layer is self.top):
                return date, "text"
        if not written and (date := date_within_name(stem)):
            return date, "name"
        date = written or updated
        return date, "text" if date else "file"

    def _modified(self) -> str:
        """When the frontmatter, or a generator's record of the work in it, was last changed."""
        state = {value.name: value.text for value in self.document.values if value.role == "state"}
        return self.top.text("modified") or _Layer(state).text("modified")

    def _date(self, text: str, key: str, *, warn: bool = True) -> datetime | None:
        if text.lower() in _NO_DATE:
            return None
        try:
            return parse_date(text)
        except ValueError as error:
            ambiguous = isinstance(error, AmbiguousDate)
            if warn and (self.is_ours or ambiguous or key == "expires"):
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
        written = next(filter(None, (layer.tier() for layer in self.layers)), "normal")
        tier = known_tier(written)
        if tier is None and (
            self.is_ours or get_close_matches(written.lower()[:_QUOTED], TIERS, cutoff=0.8)
        ):
            self.warnings.append(
                f"unknown tier {written[:_QUOTED]!r}, read as normal; use one of {', '.join(TIERS)}"
            )
        importance = _LOW_IMPORTANCE if written.lower() == "low" else 0.5
        if not known_tier(self.top.text("importance")):
            importance = self._fraction("importance", importance)
        return tier or "normal", importance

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
        if self.is_ours:
            self.warnings.append(f"{name} {text[:_QUOTED]!r} is not a number from 0 to 1")
        return default

    def _sensitivity(self) -> str:
        written = self._text("sensitivity").lower()
        if not written:
            is_unreadable = bool(self.top.get("sensitivity"))
            written = "?" if is_unreadable else self._implied_sensitivity()
        if written not in SENSITIVITIES:
            self.warnings.append(f"unknown sensitivity {written[:_QUOTED]!r}, read as secret")
            return "secret"
        return max(written, flagged_sensitivity(self.document), key=SENSITIVITIES.index)

    def _implied_sensitivity(self) -> str:
        """What the tags or the text say of a note that has no `sensitivity`."""
        tagged = tagged_sensitivity(self._items("tags"))
        if tagged != "public":
            self.warnings.append(
                f"read as {tagged} because of a tag; if that is only a topic, "
                "set its sensitivity to public"
            )
        return max(tagged, self._stray_sensitivity(), key=SENSITIVITIES.index)

    def _stray_sensitivity(self) -> str:
        mention = stray_sensitivity(self.document)
        if mention is None:
            return "public"
        self.warnings.append(
            f"line {mention.line + 1}: read as {mention.value}, though it is outside the frontmatter; "
            "put it at the very top, between two --- lines"
        )
        return mention.value


def opening_text(document: Document) -> str:
    """The first paragraph of the overview, or else of the memory."""
    own = [block for block in document.blocks if not block.template]
    for block in sorted(own, key=lambda block: block.title.lower() not in ("overview", "summary")):
        paragraph: list[str] = []
        for number, line in enumerate(document.visible[block.start : block.end], block.start):
            is_prose = number not in document.code_lines and not line.lstrip().startswith("|")
            if is_prose and document.has_substance(line) and line != block.title:
                paragraph.append(line.strip())
            elif paragraph:
                break
        if paragraph:
            return " ".join(paragraph[:20])[: MAX_DESCRIPTION * 2]
    return ""


def _strings(value: object) -> list[str]:
    """Lists within lists are opened: that is what YAML makes of a `[[wiki link]]`."""
    if isinstance(value, list):
        return [text for item in value for text in _strings(item)]
    return [value] if isinstance(value, str) else []


def _clean(text: str) -> str:
    return unicodedata.normalize("NFC", " ".join(text.split()))
