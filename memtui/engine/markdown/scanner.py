"""One pass over a file's lines that finds its blocks, anchors and comments, by CommonMark's rules.

A full Markdown parser would make a first index several times slower, and a hook cannot afford to
import one. The tests compare this with markdown-it. It departs from CommonMark only where that
would hide someone's text:

- a comment that is never closed is text, and a fence that is never closed ends with its anchor;
- a table, a merge conflict, or `key: value` lines between two rules are not a heading;
- a no-break space may follow a heading's `#`.
"""

import re

from memtui.engine.markdown.anchors import AnchorPairs, anchor_marker
from memtui.engine.markdown.frontmatter import KEY_LINE, Frontmatter, frontmatter_at
from memtui.engine.markdown.outline import MAX_SECTIONS, Fence, Leaf, LeafKind, Outline, Section
from memtui.engine.markdown.raw_html import BLANK_LINE, html_block_end, without_comments

#: Quotes and lists inside this many others are plain text.
MAX_NESTING = 20
# Every passage under a heading is stored with its name.
_MAX_NAME = 300
_MAX_EMBEDDED_TRIES = 5
# In the stack of containers, where a list item is the width of its indentation.
_QUOTE = 0
_CODE_INDENT = 4

# The commonest kinds of line take a shortcut: text that can start no block, a bullet that holds
# such text, and a line that can neither continue nor open a quote or a list item.
_TEXT = re.compile(r"[^ \t>#`~<=*_+\d-]|\*\*[^\W_]|`[^`]")
_ITEM_OF_TEXT = re.compile(rf"[-*] (?={_TEXT.pattern})")
_AT_MARGIN = re.compile(r"[^ \t>*+\d-]|--")
_QUOTE_MARK = re.compile(r" {0,3}> ?")
_LIST_MARK = re.compile(r"( {0,3}(?:[-+*]|(\d{1,9})[.)]))(?: {1,4}(?=[^ ])| |$)")
_HEADING = re.compile(r"(#{1,6})(?:[ \xa0\u3000]++(.*)|$)")
_UNDERLINE = re.compile(r"(?:=++|-++)$")
_RULE = re.compile(r"(?>- *+){3,}+$|(?>\* *+){3,}+$|(?>_ *+){3,}+$")
_FENCE = re.compile(r"(`{3,}+)([^`]*)$|(~{3,}+)(.*)")
_LINK_DEFINITION = re.compile(r"""\[[^\]]++\]: *+\S++(?: ++["'(].*)?$""")
_LINK_TARGET = re.compile(r"<a (?:id|name)=[^>]*>\s*</a>$")


def scan(
    lines: list[str], frontmatter: Frontmatter | None, *, track_fences: bool = True
) -> Outline:
    """The structure of a file, whose frontmatter has been found already."""
    visible = list(lines)
    if frontmatter:
        glued_comment = lines[frontmatter.closing][3:].strip()
        blanks = [""] * (frontmatter.closing - frontmatter.opening)
        visible[frontmatter.opening : frontmatter.closing + 1] = [*blanks, glued_comment]
    return _Scanner(visible, track_fences).run()


class _Scanner:
    """Reads lines into an outline.

    Each `_read` method takes what starts on a line, and returns the number of the next line to look
    at.
    """

    def __init__(self, lines: list[str], track_fences: bool) -> None:
        self.lines = lines
        self.track_fences = track_fences
        self.outline = Outline(lines)
        self.anchors = AnchorPairs(self.outline)
        #: The open quotes and list items, outermost first.
        self.containers: list[int] = []
        #: The lines of the open paragraph, without the marks of its containers.
        self.paragraph: list[str] = []
        #: What will end the open block of HTML.
        self.html_end = ""
        #: No comment that opens above this line is ever closed.
        self.unclosed_comments_until = 0
        self.embedded_tries = 0

    def run(self) -> Outline:
        found = self.outline
        resume = 0
        above = ""
        for number, line in enumerate(self.lines):
            if number < resume or not (line or above):
                continue
            above = line
            if not (line or self.html_end or _QUOTE in self.containers):
                self._end_paragraph(number)
            elif _TEXT.match(line) and (self.paragraph or not (self.containers or self.html_end)):
                self.paragraph.append(line)
            elif (item := _ITEM_OF_TEXT.match(line)) and not self.html_end:
                self._end_paragraph(number)
                self.containers = [item.end()]
                self.paragraph = [line[item.end() :]]
            elif len(found.headings) + len(found.anchors) + len(found.fences) >= MAX_SECTIONS:
                self._end_paragraph(number)
                self._add_leaf("text", number, len(self.lines))
                break
            elif _AT_MARGIN.match(line) and not self.html_end:
                resume = self._read_block(number, line.expandtabs(4).rstrip(" "), 0)
            else:
                resume = self._read_line(number, line)
        self._end_paragraph(len(self.lines))
        self._end_headings()
        self.anchors.end_unclosed()
        return found

    def _inside_containers(self, line: str) -> tuple[str, int]:
        """The line without the marks of the open containers, and how many of them it continues."""
        line = line.expandtabs(4).rstrip(" ")
        for depth, width in enumerate(self.containers):
            if width != _QUOTE and not line[:width].strip(" "):
                line = line[width:]
            elif width == _QUOTE and (mark := _QUOTE_MARK.match(line)):
                line = line[mark.end() :]
            else:
                return line, depth
        return line, len(self.containers)

    def _read_line(self, number: int, line: str) -> int:
        line, depth = self._inside_containers(line)
        if self.html_end and depth == len(self.containers):
            self._extend_leaf(number)
            return self._read_html(number, line.lstrip(" "))
        self.html_end = ""
        while depth < MAX_NESTING and (container := self._new_container(line, depth)):
            self._close(number, depth)
            width, line = container
            self.containers.append(width)
            depth += 1
        text = line.lstrip(" ")
        if not text:
            self._close(number, depth)
            if self.lines[number].strip(" \t>"):  # a bullet with nothing after it
                self._add_leaf("text", number, number + 1)
        elif len(line) - len(text) < _CODE_INDENT or anchor_marker(text):
            return self._read_block(number, text, depth)
        elif self.paragraph:
            self.paragraph.append(text)
        else:
            self._close(number, depth)
            self._add_indented_code(number)
        return number + 1

    def _new_container(self, line: str, depth: int) -> tuple[int, str] | None:
        """The quote or list item that opens here, and the rest of the line."""
        if mark := _QUOTE_MARK.match(line):
            return _QUOTE, line[mark.end() :]
        mark = _LIST_MARK.match(line)
        if not mark or _RULE.match(line.lstrip(" ")):
            return None
        rest = line[mark.end() :]
        interrupts_paragraph = self.paragraph and depth == len(self.containers)
        if interrupts_paragraph and (not rest or int(mark[2] or 1) != 1):
            return None
        return max(mark.end(), mark.end(1) + 1), rest

    def _read_block(self, number: int, text: str, depth: int) -> int:
        first = text[0]
        if first == "#" and (heading := _HEADING.match(text)):
            self._close(number, depth)
            self._hide_comments(number, number + 1)
            self._add_heading(
                number, _without_closing_hashes(without_comments(heading[2] or "")), len(heading[1])
            )
            self._add_leaf("heading", number, number + 1)
        elif first in "`~" and self.track_fences and (fence := _FENCE.match(text)):
            self._close(number, depth)
            return self._read_fence(
                number, fence[1] or fence[3], (fence[2] or fence[4] or "").strip()
            )
        elif first == "<" and (end := html_block_end(text, in_paragraph=bool(self.paragraph))):
            self._close(number, depth)
            self.html_end = "" if text.startswith("<!--") else end
            self._add_leaf("text", number, number + 1)
            return self._read_html(number, text)
        elif self._is_underline(text, depth) and self._make_heading(number, first):
            return number + 1
        elif first in "-*_" and _RULE.match(text):
            self._close(number, depth)
            self._add_leaf("rule", number, number + 1)
            return self._read_embedded(number)
        else:
            if not self.paragraph:
                self._close(number, depth)
            if first == "<" and _LINK_TARGET.match(text):
                self.lines[number] = text = ""
            self.paragraph.append(text)
        return number + 1

    def _close(self, number: int, depth: int) -> None:
        """End the paragraph above this line, and the containers that the line does not continue."""
        self._end_paragraph(number)
        del self.containers[depth:]

    def _end_paragraph(self, end: int) -> None:
        if self.paragraph:
            start = end - len(self.paragraph)
            self._hide_comments(start, end)
            self._add_leaf("text", start, end)
            self.paragraph = []

    def _add_leaf(self, kind: LeafKind, start: int, end: int) -> None:
        self.outline.leaves.append(Leaf(kind, start, end))

    def _extend_leaf(self, number: int) -> None:
        """Make the last leaf reach to this line."""
        self.outline.leaves[-1].end = number + 1

    def _add_indented_code(self, number: int) -> None:
        code = self.outline.indented_code
        if code and self.outline.leaves[-1].end == code[-1] + 1:
            self._extend_leaf(number)
        else:
            self._add_leaf("code", number, number + 1)
        code.append(number)

    def _hide_comments(self, start: int, end: int) -> None:
        text = "\n".join(self.lines[start:end])
        if "<!--" in text and (shown := without_comments(text)) != text:
            self.lines[start:end] = [line.rstrip() for line in shown.split("\n")]

    def _add_heading(self, number: int, name: str, level: int) -> None:
        heading = Section(
            name.strip()[:_MAX_NAME], number, len(self.lines), level, nested=bool(self.containers)
        )
        self.outline.headings.append(heading)

    def _is_underline(self, text: str, depth: int) -> bool:
        return text[0] in "-=" and depth == len(self.containers) and bool(_UNDERLINE.match(text))

    def _make_heading(self, number: int, mark: str) -> bool:
        """Make a heading of the open paragraph, if it can be one."""
        skipped = 0
        for line in self.paragraph:
            if line and not _LINK_DEFINITION.match(line):
                break
            skipped += 1
        words = self.paragraph[skipped:]
        if (
            not words
            or words[0].startswith("|")
            or any(line.startswith("<<<<<<<") for line in words)
        ):
            self._end_paragraph(number)
            return False
        name = without_comments(" ".join(map(str.strip, words)))
        start = number - len(words)
        self._add_heading(start, name, 1 if mark == "=" else 2)
        self.paragraph = self.paragraph[:skipped]
        self._end_paragraph(start)
        self._hide_comments(start, number)
        self._add_leaf("heading", start, number + 1)
        return True

    def _read_fence(self, start: int, mark: str, language: str) -> int:
        end = self._fence_end(start, mark)
        self.outline.fences.append(Fence(language.lower(), start, end))
        self._add_leaf("code", start, end)
        return end

    def _fence_end(self, start: int, mark: str) -> int:
        quoted_anchors: set[str] = set()
        for number in range(start + 1, len(self.lines)):
            line = self.lines[number]
            if not (self.containers or mark in line or "<!--" in line):
                continue
            line, depth = self._inside_containers(line)
            text = line.lstrip(" ")
            if depth < len(self.containers):
                return number
            if (
                text.startswith(mark)
                and not text.strip(mark[0])
                and len(line) - len(text) < _CODE_INDENT
            ):
                return number + 1
            if marker := anchor_marker(text):
                if marker.opens:
                    quoted_anchors.add(marker.key)
                elif marker.key in self.anchors.open and marker.key not in quoted_anchors:
                    return number
        return len(self.lines)

    def _read_html(self, number: int, text: str) -> int:
        line = text.lower() if text else BLANK_LINE
        if self.html_end in line:
            self.html_end = ""
        if marker := anchor_marker(self.lines[number]):
            self.anchors.add(number, marker)
            self.lines[number] = ""
        elif _LINK_TARGET.match(text):
            self.lines[number] = ""
        elif text.startswith("<!--") and "-->" not in text:
            return self._read_long_comment(number)
        else:
            self._hide_comments(number, number + 1)
        return number + 1

    def _read_long_comment(self, start: int) -> int:
        if start < self.unclosed_comments_until:
            return start + 1
        self.unclosed_comments_until = len(self.lines)
        for number in range(start + 1, len(self.lines)):
            if "-->" not in self.lines[number]:
                continue
            self.unclosed_comments_until = number
            if anchor_marker(self.lines[number]):
                break  # a stray opener must not swallow the rest of its section
            rest = without_comments(self.lines[number].partition("-->")[2]).strip()
            self.lines[start : number + 1] = [*[""] * (number - start), rest]
            self._extend_leaf(number)
            return number + 1
        return start + 1

    def _read_embedded(self, number: int) -> int:
        below = "".join(self.lines[number + 1 : number + 2])
        if (
            self.lines[number].strip() == "---"
            and KEY_LINE.match(below)
            and self.embedded_tries < _MAX_EMBEDDED_TRIES
        ):
            self.embedded_tries += 1
            block = frontmatter_at(self.lines, number)
            if (
                block
                and not block.error
                and len(block.values) > 1
                and all(self.lines[number : block.closing])
            ):
                self.outline.embedded.append(block)
                self._add_leaf("text", number + 1, block.closing)
                self._add_leaf("rule", block.closing, block.closing + 1)
                return block.closing + 1
        return number + 1

    def _end_headings(self) -> None:
        enclosing: list[Section] = []
        for heading in self.outline.headings:
            while enclosing and enclosing[-1].level >= heading.level:
                enclosing.pop().end = heading.start
            enclosing.append(heading)


def _without_closing_hashes(name: str) -> str:
    bare = name.rstrip().rstrip("#")
    return bare if not bare or bare.endswith(" ") else name
