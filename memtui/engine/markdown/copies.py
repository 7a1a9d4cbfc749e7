"""Tell true copies from notes that only look alike."""

import hashlib
import re
import unicodedata
from itertools import filterfalse

from memtui.engine.base.text_files import stream_safe
from memtui.engine.markdown.anchors import anchor_marker
from memtui.engine.markdown.document import Document
from memtui.engine.markdown.keys import SPELLINGS, plain_key
from memtui.engine.markdown.values import Value

_LAID_OUT = re.compile(r"```|~~~|\n[ \t]++\S")
_FIRST_WORD = re.compile(r"[^\W\d_]{2,}+ ")
_FULL_STOP = re.compile(r"[\w)][.。]")


def body_hash_of(document: Document) -> str:
    """Equal for two files that differ only in bookkeeping, a generator's template and
    blank lines.
    """
    lines = [line.rstrip() for line in document.own_lines if line.strip() not in ("", "---")]
    lines = list(filterfalse(document.template.is_timestamp, lines))
    if not lines:
        return ""
    return _hash("\n".join([*lines, *sorted(additions_of(document))]))[:32]


def additions_of(document: Document) -> set[str]:
    """What a file says besides its text: frontmatter values, comments, and a title that is not in
    the text.
    """
    added = {
        _comparable(value)
        for value in document.values
        if value.role in ("content", "label", "state")
    }
    if document.is_generated:  # its titles and comments are the generator's
        return added | {repr(block.values) for block in document.outline.embedded}
    for value in document.values:
        if value.role == "title" and not is_in_text(value.text, document):
            added.add(f"title: {value.text}")
    start = document.body_start
    for line, shown in zip(document.lines[start:], document.visible[start:], strict=True):
        if line != shown and line.strip() and not anchor_marker(line):
            added.add(line.strip())
    return added


def _comparable(value: Value) -> str:
    key = plain_key(value.key)
    if key in SPELLINGS["tags"]:  # in any order
        return f"{key}: " + " ".join(sorted(re.findall(r"[^\s#,;，；、\[\]]+", value.text)))
    return f"{key}: {value.text}"


def is_in_text(title: str, document: Document) -> bool:
    """Whether a title only repeats words of the text, as one that memtui made from it does."""
    return " ".join(title.rstrip("…").casefold().split()) in " ".join(
        document.body.casefold().split()
    )


def wording_of(text: str) -> str:
    """Equal for two texts that differ only in spacing, an initial capital and a full stop.

    No more than that is ignored: `-r` is not `-R`, `cd ..` is not `cd .`, and indentation can be
    meaning.
    """
    text = text.strip()
    if _LAID_OUT.search(text):
        text = "\n".join(filter(None, map(str.rstrip, text.split("\n"))))
    else:
        text = " ".join(text.split())
    if (first := _FIRST_WORD.match(text)) and first[0].istitle():
        text = first[0].lower() + text[first.end() :]
    if _FULL_STOP.match(text[-2:]):
        text = text[:-1]
    return _hash(text)[:20]


def _hash(text: str) -> str:
    return hashlib.sha256(
        unicodedata.normalize("NFC", stream_safe(text)).encode(errors="replace")
    ).hexdigest()
