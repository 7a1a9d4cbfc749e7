"""One pass over a file's lines that finds its headings, anchors, code fences and comments."""

import re
from bisect import bisect, bisect_left
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from memtui.engine.parsing.frontmatter import KEY_LINE, Frontmatter, frontmatter_at

#: Past this many headings, anchors and code fences, the rest of a file is plain text.
MAX_SECTIONS = 10_000
# Every passage under a heading is stored with its name.
_MAX_NAME = 300

_MARKER = re.compile(r"<!--\s*+(/)?\s*+anchor(_end)?(?:_example)?\s*:(.*?)-->$", re.IGNORECASE)
_HEADING = re.compile(r" {0,3}(#{1,6})[ \t\xa0\u3000]+(\S.*)")
_FENCE = re.compile(r"(`{3,})([^`]*)$|(~{3,})(.*)")
_LINK_TARGET = re.compile(r"<a (?:id|name)=[^>]*>\s*</a>$")
_CODE_OR_COMMENT = re.compile(r"(`[^`]*+`)|<!--(?:(?!<!--|-->).)*+-->")
_SETEXT_TEXT = re.compile(r"[^\W\d][^:|]{0,80}[^.,;:|]$")


@dataclass
class Section:
    """A span of lines, counted from 0 and without `end`."""

    #: A heading's text or an anchor's id.
    name: str
    start: int
    end: int
    #: 1 to 6 for a heading, 0 for an anchor.
    level: int = 0


@dataclass
class Fence:
    language: str
    start: int
    end: int


@dataclass
class Outline:
    #: The file's lines, with frontmatter, comments and link targets blanked so that numbers still hold.
    visible: list[str]
    headings: list[Section] = field(default_factory=list)
    anchors: list[Section] = field(default_factory=list)
    fences: list[Fence] = field(default_factory=list)
    #: Frontmatter of an older note that was pasted into this one.
    embedded: list[Frontmatter] = field(default_factory=list)

    def first_text_line(self, start: int) -> int:
        """The first line from `start` on that is not blank, or the number of lines."""
        position = bisect_left(self._text_lines, start)
        return self._text_lines[position] if position < len(self._text_lines) else len(self.visible)

    @cached_property
    def _text_lines(self) -> list[int]:
        return [number for number, line in enumerate(self.visible) if line.strip()]


def scan(lines: list[str], frontmatter: Frontmatter | None, *, track_fences: bool = True) -> Outline:
    visible = list(lines)
    if frontmatter:
        glued_comment = lines[frontmatter.closing][3:].strip()
        blanks = [""] * (frontmatter.closing - frontmatter.opening)
        visible[frontmatter.opening : frontmatter.closing + 1] = [*blanks, glued_comment]
    return _Scanner(visible, track_fences).run()


def anchor_marker(line: str) -> tuple[str, bool] | None:
    """The id on a marker line, and whether the marker opens."""
    match = _MARKER.match(line.strip())
    return (match[3].strip(), not (match[1] or match[2])) if match else None


@lru_cache(maxsize=256)  # a closing marker repeats its opener
def _anchor_key(name: str) -> str:
    # Generators write `shop.com` in one marker of a pair and `shop-com` in the other.
    return re.sub(r"[\W_]+", "-", name.casefold())


class _Scanner:
    def __init__(self, lines: list[str], track_fences: bool) -> None:
        self.lines = lines
        self.track_fences = track_fences
        self.outline = Outline(lines)
        self.open: dict[str, Section] = {}
        self.unclosed: list[Section] = []
        #: No comment that opens above this line is ever closed.
        self.unclosed_comments_until = 0
        self.rules_tried = 0

    def run(self) -> Outline:
        found, resume = self.outline, 0
        for number, line in enumerate(self.lines):
            if number < resume or not (text := line.strip()):
                continue
            if text[0] in "#`~<=" or text[:3] == "---" or "<!--" in text:
                if len(found.headings) + len(found.anchors) + len(found.fences) >= MAX_SECTIONS:
                    break
                resume = self._read(number, text)
        self._end_headings()
        self._end_unclosed_anchors()
        return self.outline

    def _read(self, number: int, text: str) -> int:
        """Take the construct that starts on this line, and return the next line to look at."""
        first = text[0]
        if first in "`~" and self.track_fences and (fence := _FENCE.match(text)):
            return self._read_fence(number, fence[1] or fence[3], (fence[2] or fence[4] or "").strip())
        if first == "<" and (marker := anchor_marker(text)):
            self._read_marker(number, *marker)
        elif first == "<" and _LINK_TARGET.match(text):
            self.lines[number] = ""
        elif text.startswith("<!--") and "-->" not in text:
            return self._read_long_comment(number)
        elif first in "-=" and len(text) >= 3 and not text.strip(first):
            return self._read_rule(number, text)
        else:
            if "<!--" in text and "-->" in text:
                self.lines[number] = _CODE_OR_COMMENT.sub(r"\1", self.lines[number]).rstrip()
            if heading := _HEADING.match(self.lines[number]):
                name = heading[2].rstrip()
                if name.rstrip("#").endswith(" "):
                    name = name.rstrip("#").rstrip()
                self.outline.headings.append(Section(name[:_MAX_NAME], number, len(self.lines), len(heading[1])))
        return number + 1

    def _read_fence(self, start: int, mark: str, language: str) -> int:
        quoted: set[str] = set()
        end = len(self.lines)
        for number in range(start + 1, len(self.lines)):
            if mark not in (line := self.lines[number]) and "<!--" not in line:
                continue
            text = line.strip()
            if text.startswith(mark) and not text.strip(mark[0]):
                end = number + 1
                break
            if text.startswith("<!--") and (marker := anchor_marker(text)):
                key = _anchor_key(marker[0])
                if marker[1]:
                    quoted.add(key)
                elif key in self.open and key not in quoted:
                    end = number  # the fence was never closed, and cannot outlive its section
                    break
        self.outline.fences.append(Fence(language.lower(), start, end))
        return end

    def _read_marker(self, number: int, name: str, opens: bool) -> None:
        self.lines[number] = ""
        key = _anchor_key(name)
        earlier = self.open.pop(key, None)
        if opens:
            if earlier:
                self.unclosed.append(earlier)
            self.open[key] = Section(name, number, len(self.lines))
            self.outline.anchors.append(self.open[key])
        elif earlier:
            earlier.end = number + 1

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
            rest = self.lines[number].partition("-->")[2].strip()
            self.lines[start : number + 1] = [*[""] * (number - start), rest]
            return number
        return start + 1

    def _read_rule(self, number: int, text: str) -> int:
        above = self.lines[number - 1].strip() if number else ""
        below = self.lines[number + 1] if number + 1 < len(self.lines) else ""
        if text == "---" and not above and KEY_LINE.match(below) and self.rules_tried < 5:
            self.rules_tried += 1
            block = frontmatter_at(self.lines, number)
            if block and not block.problem and len(block.values) > 1:
                self.outline.embedded.append(block)
                return block.closing + 1
        if _SETEXT_TEXT.match(above) and (number == 1 or not self.lines[number - 2].strip()):
            level = 1 if text[0] == "=" else 2
            self.outline.headings.append(Section(above, number - 1, len(self.lines), level))
        return number + 1

    def _end_headings(self) -> None:
        enclosing: list[Section] = []
        for heading in self.outline.headings:
            while enclosing and enclosing[-1].level >= heading.level:
                enclosing.pop().end = heading.start
            enclosing.append(heading)

    def _end_unclosed_anchors(self) -> None:
        """An opener without a closer ends with its parent, or with the heading that it introduces."""
        unclosed = {id(anchor) for anchor in (*self.unclosed, *self.open.values())}
        headings = self.outline.headings
        starts = [heading.start for heading in headings]
        enclosing: list[Section] = []
        for anchor in self.outline.anchors:
            while enclosing and enclosing[-1].end <= anchor.start:
                enclosing.pop()
            if id(anchor) in unclosed:
                following = bisect(starts, anchor.start)
                if following < len(headings):
                    heading = headings[following]
                    introduces = self.outline.first_text_line(anchor.start) == heading.start
                    anchor.end = heading.end if introduces else heading.start
                if enclosing:
                    anchor.end = min(anchor.end, enclosing[-1].end)
            enclosing.append(anchor)
