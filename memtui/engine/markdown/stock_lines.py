"""Judge one line of indexed text. A search needs this, and none of the parser."""

import re
import zlib
from functools import lru_cache

_DIGITS = re.compile(r"\d\d*")  # unlike `\d+`, it lets the search skip ahead to a digit


def has_substance(line: str) -> bool:
    """Whether a line is more than a heading, a rule or a table's dashes."""
    text = line.strip()
    return bool(text.strip("-=*_>|: ")) and not re.match(r"#{1,6}\s", text)


# Many lines are template, and the app compares all notes again after each change.
@lru_cache(maxsize=2**16)
def line_key(line: str) -> int:
    """A hash under which a template line is the same in every file, whatever its numbers."""
    data = _DIGITS.sub("0", line.strip()).encode(errors="replace")
    return zlib.crc32(data) << 31 | zlib.adler32(data) >> 1
