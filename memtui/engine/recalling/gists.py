"""Put a memory on one short line: all of it, its description, or the passage that matters."""

import re
from collections.abc import Iterator
from itertools import islice

from memtui.engine.base.words import phrase_key
from memtui.engine.recalling.gate import View, screened

_TITLE_BYTES = 120
_SENTENCE_WORDS = 6
_SNIPPET_LINES = 10
_MOST_LINES = 40
# How far before the match a passage may start, as a share of its length, and how far to have the whole sentence.
_LEAD_IN, _LONGEST_LEAD_IN = 0.3, 0.6
# After a full stop, at a list item or a row, and after a line too short to have been wrapped.
_SENTENCE_START = re.compile(r"(?m)\A|(?<!\d)[.!?]\**\s+|(?<=\n)(?=\s*(?:[-*+>|#]|\d+\. ))|^.{0,50}\n(?!\s*\S{20})")
_LINE_MARKS = r"^[\s>]*(?:[-*+] |#+ )?|\*\*"
_NO_TEXT = re.compile(r"[\s|:=*_~-]*|\s*(?:```|~~~).*")


def gist(view: View, length: int, line: int | None = None, words: tuple[str, ...] = ()) -> str:
    """Its title and about `length` bytes. `line` is where these words matched, counted from 0."""
    memory = view.memory
    is_short = memory.tokens * 4 <= length
    text = "" if line is None or is_short else _passage(view, line, length, words)
    if not text and memory.description and memory.tokens * 4 > length * 1.5 and memory.tier != "constitutional":
        text = view.quote(memory.description)
    if not text:
        body = screened(view.document.content()).removeprefix(f"# {memory.title}")
        text = " ".join(part.lstrip("# ") + ":" * part.startswith("## ") for part in body.split("\n"))
    text, title = shortened(" ".join(text.split()), length), shortened(view.title, _TITLE_BYTES)
    repeats_title = text.casefold().startswith(title.rstrip("…").casefold())
    return screened(text if repeats_title else f"{title}: {text}")


def text_lines(view: View, start: int = 0) -> Iterator[tuple[int, str]]:
    """The lines of its text with their numbers, without fences, rules and its title."""
    title = f"# {view.memory.title}"
    lines = enumerate(view.lines[start:], start)
    return ((number, line) for number, line in lines if line.strip() != title and not _NO_TEXT.fullmatch(line))


def best_line(view: View, start: int, words: tuple[str, ...]) -> int:
    """Of the lines of a search's snippet, the first that holds most of the words that matched."""
    lines = view.lines[start : start + _SNIPPET_LINES]
    held = [sum(word.lower() in line.lower() for word in words) for line in lines]
    return start + held.index(max(held)) if held else start


def line_with(view: View, phrases: tuple[str, ...]) -> int | None:
    """The first line of prose that holds one of these trigger phrases."""
    lines = text_lines(view) if phrases else ()
    prose = ((number, f" {phrase_key(line)} ") for number, line in lines if len(line.split()) >= _SENTENCE_WORDS)
    return next((number for number, words in prose if any(f" {phrase} " in words for phrase in phrases)), None)


def shortened(text: str, size: int) -> str:
    """To about `size` bytes, which is what tokens are estimated from."""
    if len(text.encode()) <= size:
        return text
    cut = text.encode()[:size].decode(errors="ignore")
    return (cut.rpartition(" ")[0] if " " in cut[-30:] else cut) + "…"


def _passage(view: View, line: int, length: int, words: tuple[str, ...]) -> str:
    """From the start of a sentence a little before the match. A note's lines may be wrapped anywhere, or not at all."""
    lines = dict(islice(text_lines(view, max(0, line - _SNIPPET_LINES)), _MOST_LINES))
    if line not in lines:
        return ""
    first = line
    while first - 1 in lines:
        first -= 1
    text = "\n".join(lines[number] for number in lines if number >= first)
    line_start = sum(len(lines[number]) + 1 for number in range(first, line))
    match = line_start + _place_in(lines[line], words)
    starts = [found.end() for found in _SENTENCE_START.finditer(text) if found.end() <= match]
    start = next((start for start in starts if match - start <= length * _LEAD_IN), starts[-1])
    is_cut = match - start > length * _LONGEST_LEAD_IN
    if is_cut:
        start = text.rfind(" ", start, match - int(length * _LEAD_IN)) + 1 or match
    parts = (re.sub(_LINE_MARKS, "", part) + ":" * bool(re.match("#+ ", part)) for part in text[start:].split("\n"))
    return "…" * is_cut + view.name(shortened(" ".join(" ".join(parts).split()), length * 2))


def _place_in(line: str, words: tuple[str, ...]) -> int:
    """Where the first of the words is, in the sentence that holds most of them."""
    sentences = re.finditer(r"\S.*?(?:[.!?] |$)", line.lower())
    places = [[s.start() + s[0].find(word.lower()) for word in words if word.lower() in s[0]] for s in sentences]
    fullest: list[int] = max(places, key=len, default=[])
    return min(fullest, default=0)
