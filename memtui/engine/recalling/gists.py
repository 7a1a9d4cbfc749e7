"""Put a memory on one short line: all of it, its description, or the passage that matters."""

import re
from collections.abc import Iterator
from itertools import accumulate

from memtui.engine.base.words import phrase_key, words_of
from memtui.engine.markdown.statements import Statement, split_sentences, statements_of
from memtui.engine.recalling.screening import screened
from memtui.engine.recalling.view import View

_TITLE_BYTES = 120
_SENTENCE_WORDS = 6
# A match is looked for in this many lines, and a passage reaches over at most that many.
_MATCH_LINES = 10
_PASSAGE_LINES = 40
# How far before the match a passage may start, as a share of its length.
_LEAD_IN = 0.3
# The same, to have the whole of the sentence that matched.
_LONGEST_LEAD_IN = 0.6
_LINK = r"\[\[[^\[\]]*\]\]|\[[^\[\]]*\]\([^()]*\)"
# As in "See also:".
_WORDS_BESIDE_LINKS = 2
_NO_TEXT = re.compile(r"[\s|:=*_~-]*|\s*(?:```|~~~).*")


def gist(view: View, length: int, line: int | None = None, words: tuple[str, ...] = ()) -> str:
    """A memory's title and about `length` bytes of it.

    `line` is where these words matched, counted from 0.
    """
    memory = view.memory
    size = memory.tokens * 4
    text = ""
    if line is not None and size > length:
        text = _passage(view, line, length, words)
    if not text and memory.description and size > length * 1.5 and memory.tier != "constitutional":
        text = view.quote(memory.description)
    if not text:
        text = _whole(view)
    text = shortened(" ".join(text.split()), length)
    title = shortened(view.title, _TITLE_BYTES)
    repeats_title = text.casefold().startswith(title.rstrip("…").casefold())
    return screened(text if repeats_title else f"{title}: {text}")


def text_lines(view: View) -> Iterator[tuple[int, str]]:
    """The lines of its text with their numbers."""
    return ((number, line) for number, line in enumerate(view.lines) if is_text(view, line))


def is_text(view: View, line: str) -> bool:
    """Whether a line is more than a fence, a rule or the memory's title."""
    return line.strip() != f"# {view.memory.title}" and not _NO_TEXT.fullmatch(line)


def best_line(view: View, start: int, words: tuple[str, ...]) -> int:
    """Of the lines from a search's snippet on, the first that holds most of the matched words.

    A bare link may hold them all and say nothing. The note's opening then stands for it.
    """
    numbers = range(start, min(len(view.lines), start + _MATCH_LINES))
    best = max(numbers, key=lambda n: len(_places(view.lines[n], words)), default=start)
    if numbers and _only_links(view.lines[best]):
        prose = (n for n, line in text_lines(view) if line[0] != "#" and not _only_links(line))
        return next(prose, best)
    return best


def line_with(view: View, phrases: tuple[str, ...]) -> int | None:
    """The first line of prose that holds one of these trigger phrases."""
    if not phrases:
        return None
    for number, line in text_lines(view):
        if len(line.split()) >= _SENTENCE_WORDS:
            words = f" {phrase_key(line)} "
            if any(f" {phrase} " in words for phrase in phrases):
                return number
    return None


def shortened(text: str, size: int) -> str:
    """Cut a text to about `size` bytes, which is what tokens are estimated from."""
    if len(text.encode()) <= size:
        return text
    cut = text.encode()[:size].decode(errors="ignore")
    return (cut.rpartition(" ")[0] if " " in cut[-30:] else cut) + "…"


def _only_links(line: str) -> bool:
    if "]]" not in line and "](" not in line:
        return False
    return len(words_of(re.sub(_LINK, "", line))) <= _WORDS_BESIDE_LINKS


def _whole(view: View) -> str:
    """The note's description and text. Its other fields are given only if it has neither."""
    document = view.document
    body = _on_one_line(view, document.body)
    description = view.quote(document.description)
    if body and description.casefold() in body.casefold():
        return body
    if body:
        return f"{description} — {body}"
    return description or _on_one_line(view, document.content())


def _on_one_line(view: View, text: str) -> str:
    """A screened text without its title, and with a colon for the marks of a main heading."""
    parts = []
    for line in screened(text).removeprefix(f"# {view.memory.title}").split("\n"):
        parts.append(line.lstrip("# ") + ":" if line.startswith("## ") else line.lstrip("# "))
    return " ".join(parts).strip()


def _passage(view: View, line: int, length: int, words: tuple[str, ...]) -> str:
    """The statement at a line and those after it, from a sentence a little before the match."""
    from memtui.engine.markdown.scanner import scan  # most hooks quote nothing

    # Not the view's document: a hook has no time to read the frontmatter again.
    statements = statements_of(scan(view.lines[: line + _PASSAGE_LINES], None))
    statements = [each for each in statements if each.level != 1 or each.name != view.memory.title]
    at = next((n for n, each in enumerate(statements) if each.start <= line < each.end), None)
    if at is None:
        return ""
    first = at
    while first > 0 and statements[first - 1].end == statements[first].start:
        first -= 1
    before = [sentence for each in statements[first:at] for sentence in sentences_of(each)]
    own = sentences_of(statements[at])
    after = [sentence for each in statements[at + 1 :] for sentence in sentences_of(each)]
    if not own:
        return ""
    fullest = max(range(len(own)), key=lambda n: len(_places(own[n], words)))
    sentences = [*before, *own[: fullest + 1]]
    starts = list(accumulate((len(sentence) + 1 for sentence in sentences[:-1]), initial=0))
    match = starts[-1] + min(_places(own[fullest], words), default=0)
    start = next((start for start in starts if match - start <= length * _LEAD_IN), starts[-1])
    text = " ".join([*before, *own, *after])
    opening = ""
    if match - start > length * _LONGEST_LEAD_IN:
        space = text.rfind(" ", start, match - int(length * _LEAD_IN))
        start = space + 1 if space >= 0 else match
        opening = "…"
    return opening + view.name(shortened(text[start:], length * 2))


def sentences_of(statement: Statement) -> list[str]:
    """A statement's sentences or lines of code, without Markdown's marks."""
    if statement.kind == "code":
        lines = statement.text.split("\n")
        return [" ".join(line.split()) for line in lines if not _NO_TEXT.fullmatch(line)]
    text = statement.content.replace("**", "")
    if statement.kind == "heading":
        return [text + ":"]
    if statement.kind in ("header", "row"):
        return [f"| {text} |"]
    if statement.is_step:
        text = f"{statement.marker.strip()} {text}"
    return [sentence.rstrip() for sentence in split_sentences(text)]


def _places(text: str, words: tuple[str, ...]) -> list[int]:
    """Where each of the words first stands in the text, for those that it holds."""
    text = text.lower()
    return [text.index(word.lower()) for word in words if word.lower() in text]
