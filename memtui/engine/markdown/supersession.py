"""Whether a note says of itself that it has been replaced."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from memtui.engine.markdown.document import Document
from memtui.engine.markdown.links import find_links

# A notice about the whole note stands at its top. Further down, it is about one section.
_OPENING_LINES = 12
_MAX_LINE = 2000

_WORDS = r"(?:superseded|superceded|deprecated|obsoleted?|outdated|replaced|retired)"
_MENTION = re.compile(
    r"super[sc]eded|deprecated|obsolete|outdated|replaced|retired|no longer", re.IGNORECASE
)
_MARKUP = re.compile(
    r"^[\W_]*+(?:(?:warning|note|important|caution|danger|updated?)\b[\W_]++)?(?:\d{4}-\d\d(?:-\d\d)?[\W_]++)?"
    r"|~~[^~]*+~~|\*+|__",
    re.IGNORECASE,
)
_NO_LONGER = r"no longer (?:valid|current|accurate|relevant|true|applies)"
_NOTICES = (
    rf"status\W+{_WORDS}\b",
    # The word as a label. "Deprecated APIs are listed here" and "Replaced the cache" go on as a
    # sentence.
    rf"{_WORDS}(?:\s*(?:$|[.!(\]—–,\"]|- )|\s+(?:by|on|as of|since|in favou?r of|\d{{4}}-\d\d)\b)",
    r"(?:super[sc]eded|deprecated|obsolete|outdated)\s*:",
    rf"{_NO_LONGER}\s*(?:$|[.:;(—–,]|- )",
    r"this (?:(?:memory|note|file|document|doc|page|entry|decision|adr|record|guide|learning|solution|plan|approach) )?"
    rf"(?:is|was|has been) (?:now |fully )?(?:{_WORDS}\b|{_NO_LONGER})",
)
_NOTICE = re.compile("|".join(_NOTICES), re.IGNORECASE)
_ABOUT_ITSELF = re.compile(r"[>*_\s]*+This (?:memory|note) ")
# "Deprecated: `foo()`" lists names. A notice in capitals may go on with one.
_ONLY_IN_PART = re.compile(
    r"(?i:\b(?:partially|partly|in part|(?:this|the following|next) section)\b)|^Deprecated: `"
)
# A template's field that was left empty, or that still lists every choice.
_BY_NOTHING = re.compile(
    rf"{_WORDS}(?: by)?\s*[:|]\W*(?:$|(?:none|n/a|no|nothing|false|tbd)\W*$)|status\W+{_WORDS}\s*[/|]\s*\w",
    re.IGNORECASE,
)
_IN_TITLE = re.compile(
    rf"[(\[]{_WORDS}(?:[)\]]|,? (?:by |see |use |\d))|^\W*{_WORDS}\s*[:—–]|[—–-] {_WORDS}$",
    re.IGNORECASE,
)
_SUCCESSOR_KEY = re.compile(
    r"(?:super[sc]eded|replaced|obsoleted|deprecated)[ _-]?by", re.IGNORECASE
)
_POINTER = re.compile(
    rf"(?:{_WORDS}(?>\W++(?:on\b)?|\d++)*+by|\b(?:see|use|in favou?r of|moved to|merged into))\b|→",
    re.IGNORECASE,
)
_NAME = re.compile(
    r"`([^`\s]+)`|((?<![\w./-])[\w./-]+\.md)\b|\b([A-Z]{2,5}-\d+)\b|^[\s:*]*(\w+(?:[-_]\w+)+)"
    r'|["“]([^"“”]{1,200})["”]'
)


class Notice(NamedTuple):
    """A note's statement that it is replaced."""

    #: Counted from 0.
    line: int
    #: What it names as its successor, as written, the likeliest first: link targets, file names,
    #: titles, `ADR-12`.
    successors: tuple[str, ...]


def replacement_notice(document: Document) -> Notice | None:
    """Where a note says that it has been replaced.

    One that only mentions the word has no notice.
    """
    return _in_frontmatter(document) or _in_opening(document) or _in_later_text(document)


def is_notice_field(key: str, value: object) -> bool:
    """Whether this frontmatter entry says that its note is replaced."""
    return _in_field(key.lower(), value) is not None


def _in_frontmatter(document: Document) -> Notice | None:
    header = document.frontmatter
    if header is None:
        return None
    notices = []
    nested = header.values.get("metadata")
    entries = list(header.values.items())
    if isinstance(nested, dict):
        entries += nested.items()
    for key, value in entries:
        if (successors := _in_field(str(key).lower(), value)) is not None:
            lines = range(header.opening, header.closing)
            line = next(
                (number for number in lines if str(key) in document.lines[number]), header.opening
            )
            notices.append(Notice(line, successors))
    if not notices:
        return None
    for notice in (*notices, _in_opening(document)):
        if notice and notice.successors:
            return notice
    return notices[0]


def _in_field(name: str, value: object) -> tuple[str, ...] | None:
    """The successors that an entry names, if it is a notice."""
    text = " ".join(map(str, value)) if isinstance(value, list) else str(value or "")
    if _SUCCESSOR_KEY.fullmatch(name) and text.lower() not in (
        "",
        "none",
        "null",
        "n/a",
        "-",
        "~",
        "false",
        "[]",
    ):
        return (*_references(text), text.strip("[]'\" "))
    if name == "status" and re.match(_WORDS, text, re.IGNORECASE):
        return _successors(text)
    if re.fullmatch(_WORDS, name) and text.lower() in ("true", "yes"):
        return ()
    if (
        name in ("title", "description")
        and _MENTION.search(text)
        and _is_labelled(text[:_MAX_LINE], name == "title")
    ):
        return _successors(text)
    return None


def _is_labelled(text: str, is_title: bool) -> bool:
    return bool(_IN_TITLE.search(text)) if is_title else _is_notice(text)


def _is_notice(line: str) -> bool:
    text = _MARKUP.sub("", line).strip()
    return bool(_NOTICE.match(text)) and not (
        _ONLY_IN_PART.search(text[:80]) or _BY_NOTHING.match(text)
    )


def _in_opening(document: Document) -> Notice | None:
    for number, line, is_title in _opening(document):
        if _MENTION.search(line) and _is_labelled(line, is_title):
            following = "\n".join(document.visible[number : number + _OPENING_LINES])
            paragraphs = re.split(r"\n\s*\n", following)
            return Notice(number, _successors(" ".join(paragraphs[: 2 if is_title else 1])))
    return None


def _in_later_text(document: Document) -> Notice | None:
    """A notice below the opening. It must say "this note", and not have come in by a merge."""
    is_merged = document.frontmatter and "merged_from" in document.frontmatter.values
    if not is_merged and ("This memory " in document.text or "This note " in document.text):
        for number, line in enumerate(document.visible):
            if (
                _ABOUT_ITSELF.match(line)
                and number not in document.code_lines
                and _is_notice(line[:_MAX_LINE])
            ):
                return Notice(number, _successors(line))
    return None


def _opening(document: Document) -> Iterator[tuple[int, str, bool]]:
    """The lines before the first section, and those of a section called Status.

    Each says if it is the title.
    """
    headings = {heading.start: heading for heading in document.outline.headings[:3]}
    first_fence = (
        document.outline.fences[0].start if document.outline.fences else len(document.visible)
    )
    seen = 0
    has_title = False
    in_paragraph = False
    for number, line in enumerate(document.visible):
        if number >= first_fence or seen >= _OPENING_LINES:
            return
        text = line.strip()[:_MAX_LINE]
        if not text.strip("> "):
            in_paragraph = False
            continue
        seen += 1
        if heading := headings.get(number):
            is_banner = seen == 2 and re.fullmatch(rf"\W*{_WORDS}\W*", heading.name, re.IGNORECASE)
            if has_title and not (is_banner or heading.name.lower().startswith("status")):
                return
            yield number, heading.name, not has_title
            has_title = True
            continue
        is_item = bool(re.match(r"[-*+|] |\d+[.)] ", text))
        is_field = bool(
            re.match(
                r"\W*(?:status|super[sc]eded[ -]by|replaced[ -]by)\W*[:|]", text, re.IGNORECASE
            )
        )
        # An item of a list, or a sentence wrapped onto this line, speaks of something else.
        if is_field or not (is_item or (in_paragraph and text.lstrip("> ")[0].islower())):
            yield number, text, False
        in_paragraph = True


def _successors(text: str) -> tuple[str, ...]:
    """What follows "by" or "see", to the end of that sentence."""
    # Not inside a link's label.
    sentences = re.split(r"\.[\s*](?![^\[\]]{0,200}\])", text[:_MAX_LINE])
    pointers = filter(None, map(_POINTER.search, sentences))
    return tuple(
        name for pointer in pointers for name in _references(pointer.string[pointer.end() :])
    )


def _references(text: str) -> tuple[str, ...]:
    text = text[:_MAX_LINE].strip()
    linked = (link.target for link in find_links(Document(text)) if link.target)
    named = (match[match.lastindex or 0] for match in _NAME.finditer(text))
    return tuple(dict.fromkeys((*linked, *named)))
