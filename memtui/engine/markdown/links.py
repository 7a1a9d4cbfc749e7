"""Find the links in a note, each with the exact place of its target, so that it can be rewritten.

Markdown libraries do not report where in a line a link stands. A link is at most `MAX_LINK`
characters long, and those after the first `MAX_LINKS` of a note are plain text.
"""

import html
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate, islice
from typing import Literal, NamedTuple
from urllib.parse import unquote

from memtui.engine.base.text_files import split_keeping_ends
from memtui.engine.markdown.document import Document

MAX_LINK = 1000
MAX_LINKS = 20_000
_NEARBY = 60

#: `[[a]]`, `[text](a)`, `[text][name]`, `[name]: a`, `<a href="a">`, and `[^1]` where it is used or
#: defined. A `mention` is a link without a label in some program's own syntax.
LinkKind = Literal["wiki", "inline", "reference", "definition", "html", "footnote", "mention"]
Span = tuple[int, int]

_TOKEN = re.compile(r"\\.|`+|<!--|<(?:a|img)\s|!?\[|\]", re.IGNORECASE)
_BACKTICKS = re.compile(r"`+")
_WIKI = re.compile(
    r"!?\[\[(?P<target>[^\[\]|#\n]*?)(?:#(?P<anchor>[^\[\]|\n]*?))?(?:\\?\|(?P<label>[^\[\]\n]*))?\]\]"
)
# A shell test, a list of lists or a character class.
_NOT_A_NAME = re.compile(r"""^\s*[-!"'$:]|["$=<>{}`]|^[\d\s,.]*,[\d\s,.]*$""")
# Double brackets that are TOML's arrays of tables, attributes of C++, or slots of JavaScript.
_CODE_IN_BRACKETS = re.compile(
    r"bin|bench|test|example|package|source|plugins|redirects|headers|(?:tool|env|workspace)\.[\w.-]+"
    r"|nodiscard|noreturn|maybe_unused|fallthrough|(?:un)?likely|deprecated|\w+::.*|Prototype|\.\.\..*"
)
_TOML_KEY = re.compile(r"[a-z_][a-z\d_.]*")
_TOML_NEARBY = re.compile(
    r"(?i)toml\b|\]\]\W{0,3}(?:table|section|array|block|stanza|target|header|entr(?:y|ies))s?\b"
    r"|\]\] *\n *[\w-]+ = "
)
_BARE = r"(?>\\.|[^\s()\\]|\((?>\\.|[^\s()\\]|\([^\s()]*+\))*+\))*+"
_TITLE = r"""(?:\s++(?:"(?>\\.|[^"\\])*+"|'(?>\\.|[^'\\])*+'|\([^()]*+\)))?"""
# CommonMark allows no bare space in a target, but people and agents write `(my note.md)` and mean a
# link.
_SPACED = r"""(?:[^\n()"<>]|\([^\n()]*+\))+?\.(?:md|markdown)(?:#[^\s()]*+)?"""
_DESTINATION = re.compile(
    rf"\(\s*+(?:<([^<>\n]*+)>|(?!<)({_BARE})|({_SPACED})){_TITLE}\s*+\)", re.IGNORECASE
)
_DEFINITION = re.compile(
    rf"[ \t>]*+\[(?!\^)([^\[\]]++)\]:[ \t]*+(?:<([^<>]*+)>|(\S++)){_TITLE}[ \t]*$"
)
_REFERENCE_NAME = re.compile(r"\[([^\[\]\n]*+)\]")
_HTML = re.compile(
    r"""<\w+\s(?:[^<>]*?\s)?(?:href|src)=(?:"([^"\n]*+)"|'([^'\n]*+)')[^<>]*+>""", re.IGNORECASE
)
_EXTERNAL = re.compile(r"[a-z][a-z\d+-]+:|//|www\.", re.IGNORECASE)
_ESCAPE = re.compile(r"\\([!-/:-@\[-`{-~])")
_ENTITY = re.compile(r"&#?\w{1,30};")
_PATH_END = re.compile(r"(?<!&)#|\?(?=\w+=)|$")
_LIST_ITEM = re.compile(r"[ \t>]*+(?:[-*+]|\d{1,9}[.)]|\[\^[^\]]*+\]:)\s")
_SINGLE_LINE_BLOCK = re.compile(r"[ \t>]*+(?:#{1,6}\s|\|)")


class Link(NamedTuple):
    """Lines and columns count from 0, as in `Document.lines`."""

    kind: LinkKind
    line: int
    #: The columns of the whole link, or of its part on this line.
    span: Span
    #: The columns of the target as written, without its anchor. For a reference or footnote: those
    #: of its name.
    target_span: Span
    #: A path, a note's name or an address, with escapes undone. Empty for a link within the note.
    target: str
    anchor: str = ""
    #: The text that a reader sees.
    label: str = ""
    #: What ties a reference or a footnote to its definition, in the form in which two spellings
    #: compare equal.
    name: str = ""
    #: The column after the anchor, where there is one.
    anchor_end: int = 0
    #: The name of the program's own syntax that it is in, if any.
    form: str = ""
    #: It may be code or an example, so it is no fault if it leads nowhere.
    doubtful: bool = False

    @property
    def external(self) -> bool:
        return self.kind != "wiki" and bool(_EXTERNAL.match(self.target))


def find_links(document: Document, *, footnotes: bool = False) -> list[Link]:
    """The links in reading order. Code and comments hold none, and frontmatter only wiki links."""
    if not any(sign in document.text for sign in ("](", "[[", "]:", "href=", "src=")):
        return []
    paragraphs = list(_paragraphs(document))
    defined = [link for first, lines in paragraphs for link in _definitions(first, lines)]
    by_name = {link.name: link for link in reversed(defined)}  # the first definition counts
    taken = {link.line for link in defined}
    links = [*_frontmatter_links(document), *defined]
    for first, lines in paragraphs:
        if len(links) < MAX_LINKS:
            remaining = [
                "" if number in taken else line for number, line in enumerate(lines, first)
            ]
            links += islice(_Paragraph(first, remaining, by_name).links(), MAX_LINKS)
    links.sort(key=lambda link: (link.line, link.target_span))
    return [link for link in links[:MAX_LINKS] if footnotes or link.kind != "footnote"]


def with_replacements(text: str, replacements: Iterable[tuple[int, Span, str]]) -> str:
    """The text with these columns of these lines replaced, and every other character as it was."""
    lines = split_keeping_ends(text)
    for number, (start, end), new in sorted(replacements, reverse=True):
        lines[number] = lines[number][:start] + new + lines[number][end:]
    return "".join(lines)


def reference_name(written: str) -> str:
    return " ".join(written.casefold().split())


def _paragraphs(document: Document) -> Iterator[tuple[int, list[str]]]:
    """Each run of prose that may hold a link, with the number of its first line.

    No link or code span outlasts one.
    """
    lines, visible = document.lines, document.visible
    body = document.body_start

    def is_prose(number: int) -> bool:
        return bool(
            lines[number].strip(" \t>")
            and number not in document.code_lines
            and visible[number].strip()
        )

    def continues(number: int) -> bool:
        """Whether this line is in one paragraph with the line above."""
        pair = (number - 1, number)
        if not body < number < len(lines) or _LIST_ITEM.match(lines[number]):
            return False
        return all(is_prose(each) and not _SINGLE_LINE_BLOCK.match(lines[each]) for each in pair)

    end = body
    for first in [number for number, line in enumerate(lines) if "]" in line or "=" in line]:
        if first >= end and is_prose(first):
            end = first + 1
            while continues(first):
                first -= 1
            while continues(end):
                end += 1
            yield first, list(map(_without_comment_end, lines[first:end], visible[first:end]))


def _without_comment_end(line: str, visible: str) -> str:
    """Blank the end of a comment that opened on an earlier line, and keep the columns."""
    comment, end, rest = line.partition("-->")
    return rest.rjust(len(line)) if end and "<!--" not in comment and "-->" not in visible else line


def _frontmatter_links(document: Document) -> Iterator[Link]:
    block = document.frontmatter
    if block is None:
        return
    for number in range(block.opening + 1, block.closing):
        if "[[" in document.lines[number]:
            yield from (
                link
                for link in _Paragraph(number, [document.lines[number]], {}).links()
                if link.kind == "wiki"
            )


def _definitions(first: int, lines: list[str]) -> Iterator[Link]:
    for number, line in enumerate(lines, first):
        if "]:" in line and (match := _DEFINITION.match(line[:MAX_LINK])):
            group = 2 if match[2] is not None else 3
            length, target, anchor = _split_destination(match[group])
            span, start = (match.start(1) - 1, len(line)), match.start(group)
            name = reference_name(match[1])
            link = Link(
                "definition", number, span, (start, start + length), target, anchor, match[1], name
            )
            yield link._replace(anchor_end=match.end(group))


def _split_destination(written: str) -> tuple[int, str, str]:
    """How many characters spell the path, the path, and the anchor."""
    if _EXTERNAL.match(written):
        return len(written), written, ""
    length = next(_PATH_END.finditer(written)).start()
    path = _ENTITY.sub(
        lambda entity: html.unescape(entity[0]), _ESCAPE.sub(r"\1", written[:length])
    )
    return length, unquote(path), unquote(written[length:].partition("#")[2])


class _Paragraph:
    """Reads brackets from left to right, as CommonMark does, stepping over code spans
    and comments.
    """

    def __init__(self, first: int, lines: list[str], definitions: dict[str, Link]) -> None:
        self.first = first
        self.text = "\n".join(lines)
        self.starts = [0, *accumulate(len(line) + 1 for line in lines)]
        self.definitions = definitions
        self.openers: list[int] = []
        self.position = 0
        self.last_comment_end = self.text.rfind("-->")
        self.backticks: dict[int, list[int]] = {}
        for run in _BACKTICKS.finditer(self.text):
            self.backticks.setdefault(len(run[0]), []).append(run.start())

    def links(self) -> Iterator[Link]:
        while token := _TOKEN.search(self.text, self.position):
            self.position = token.end()
            if link := self._read(token[0], token.start()):
                yield link

    def _read(self, token: str, start: int) -> Link | None:
        if token[0] == "`":
            runs = self.backticks.get(len(token), [])
            if (closing := bisect_left(runs, self.position)) < len(runs):
                self.position = runs[closing] + len(token)
        elif token == "<!--":
            if start < self.last_comment_end:
                self.position = self.text.index("-->", start) + len("-->")
        elif token[0] == "<":
            return self._html(start)
        elif token[-1] == "[" and token[0] != "\\":
            if wiki := self._wiki(start):
                return wiki
            self.openers.append(start)
        elif token == "]" and self.openers:
            return self._close(self.openers.pop(), start)
        return None

    def _match(self, pattern: re.Pattern[str], start: int) -> re.Match[str] | None:
        return pattern.match(self.text, start, start + MAX_LINK)

    def _wiki(self, start: int) -> Link | None:
        match = self._match(_WIKI, start)
        if (
            not match
            or _NOT_A_NAME.search(match["target"])
            or self._match(_DESTINATION, match.end())
        ):
            return None
        target, anchor = match["target"].strip(), (match["anchor"] or "").strip()
        if not (target or anchor):
            return None
        self.position = match.end()
        begin = match.end("target") - len(match["target"].lstrip())
        label = (match["label"] or target or anchor).strip()
        link = self._link("wiki", start, (begin, begin + len(target)), target, anchor, label)
        if anchor:
            return link._replace(anchor_end=link.target_span[0] + match.end("anchor") - begin)
        return link._replace(doubtful=self._may_be_code(match))

    def _may_be_code(self, wiki: re.Match[str]) -> bool:
        """Whether double brackets look like code that was left outside backticks."""
        before = self.text[wiki.start() - 1 : wiki.start()]
        if before.isascii() and before.isalnum():  # as in R's `rows[[i]]`
            return True
        if _CODE_IN_BRACKETS.fullmatch(wiki["target"]):
            return True
        nearby = self.text[max(0, wiki.start() - _NEARBY) : wiki.end() + _NEARBY]
        return bool(_TOML_KEY.fullmatch(wiki["target"]) and _TOML_NEARBY.search(nearby))

    def _html(self, start: int) -> Link | None:
        match = self._match(_HTML, start)
        return self._with_destination("html", start, match, "") if match else None

    def _close(self, opener: int, closer: int) -> Link | None:
        if closer - opener > MAX_LINK:
            return None
        inside = (self.text.index("[", opener) + 1, closer)
        label = self.text[inside[0] : closer]
        if match := self._match(_DESTINATION, closer + 1):
            return self._with_destination("inline", opener, match, label)
        if label.startswith("^") and label[1:].split() == [label[1:]]:
            return self._link(
                "footnote", inside[0] - 1, inside, "", "", label, reference_name(label)
            )
        second = self._match(_REFERENCE_NAME, closer + 1)
        if second and second[1].startswith("^"):
            second = None
        start, end = second.span(1) if second and second[1] else inside
        known = self.definitions.get(reference_name(self.text[start:end]))
        if known is None or "\n" in self.text[start:end]:
            return None
        self.position = second.end() if second else self.position
        return self._link(
            "reference", opener, (start, end), known.target, known.anchor, label, known.name
        )

    def _with_destination(
        self, kind: LinkKind, start: int, match: re.Match[str], label: str
    ) -> Link | None:
        group = match.lastindex or 0
        length, target, anchor = _split_destination(match[group])
        self.position = match.end()
        span = (match.start(group), match.start(group) + length)
        link = self._link(kind, start, span, target, anchor, label)
        return (
            link._replace(anchor_end=link.target_span[0] + len(match[group]))
            if target or anchor
            else None
        )

    def _link(
        self,
        kind: LinkKind,
        start: int,
        span: Span,
        target: str,
        anchor: str,
        label: str,
        name: str = "",
    ) -> Link:
        """The link that runs from `start` to the present position."""
        row = bisect_right(self.starts, span[0]) - 1
        left, right = self.starts[row], self.starts[row + 1] - 1
        whole = (max(start, left) - left, min(self.position, right) - left)
        target_span = (span[0] - left, span[1] - left)
        return Link(kind, self.first + row, whole, target_span, target, anchor, label, name)
