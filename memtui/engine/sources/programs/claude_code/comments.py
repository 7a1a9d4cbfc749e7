"""What Claude Code takes out of a file before its model gets it."""

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from memtui.engine.markdown.document import Document


def kept_lines(document: "Document") -> dict[int, str]:
    """A file's lines without its frontmatter, and without the comments that are blocks."""
    kept = dict(enumerate(document.lines))
    if document.frontmatter and document.lines[0].rstrip() == "---":
        for number in range(document.frontmatter.closing + 1):
            del kept[number]
    item_indent = None
    for leaf in document.outline.leaves:
        first = document.lines[leaf.start]
        indent = len(first) - len(first.lstrip())
        if item_indent is None or indent < item_indent:
            item = re.match(r" *(?:[-*+]|\d+[.)]) ", first)
            item_indent = item.end() if item else None
        is_comment = leaf.kind == "text" and first.lstrip().startswith("<!--")
        if is_comment and item_indent is None:
            _strip_comment(kept, leaf.start, leaf.end)
    return kept


def _strip_comment(kept: dict[int, str], start: int, end: int) -> None:
    """Take out a block that opens with a comment. If nothing is left, its blank lines go too."""
    block = "\n".join(kept.get(number, "") for number in range(start, end))
    if "-->" not in block:
        return
    for number in range(start, end - 1):
        kept.pop(number, None)
    kept[end - 1] = re.sub(r"(?s)<!--.*?-->", "", block)
    number = end - 1
    while number in kept and not kept[number].strip():
        del kept[number]
        number += 1
