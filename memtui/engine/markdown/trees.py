"""The files and folders in a tree that is drawn in a code block, each with its whole path."""

import re
from collections.abc import Iterator

from memtui.engine.markdown.citations import MAX_CITATIONS, MAX_LINE, Citation
from memtui.engine.markdown.document import Document

_BRANCH = r"[├└┣┗][─━]*|[|`+\\]--+"
_ENTRY = re.compile(
    rf"(?P<margin>(?>[\s│┃]|\|(?!--))*+(?:(?:{_BRANCH})\s*+)?)(?:[📁📂📄] ?)?(?P<name>[^\s│#]++)(?P<rest>.*)"
)
_NAME = re.compile(r"(?=.*\w)[\w@.+()\[\]-]++(?>/[\w@.+()\[\]-]++)*+/?")
_REMARK = re.compile(r"\s*$|\s+(?:[#(←—–-]|//|<-)|\s\s")
_ANY_BRANCH = re.compile(rf"^[\s│┃|]*(?:{_BRANCH}) ?[\w.@📁📂📄]", re.MULTILINE)
_INDENTED_FOLDER = re.compile(r"^( *)[\w.@/-]+/(?: .*)?\n\1 +[\w.@-]+(?:/|\.\w)", re.MULTILINE)


def tree_entries(document: Document) -> Iterator[Citation]:
    """The files and folders in a note's drawn trees.

    An entry's `text` is its own name, and its `target` has the folders above it too.
    """
    if not document.code_lines:
        return
    for block in document.statements:
        if block.kind != "code" or document.is_template(block.start):
            continue
        if _ANY_BRANCH.search(block.text) or _INDENTED_FOLDER.search(block.text):
            yield from _entries(document, range(block.start, block.end)[:MAX_CITATIONS])


def _entries(document: Document, lines: range) -> Iterator[Citation]:
    #: The column and the path of each entry that the next one may hang from. None is no path.
    above: list[tuple[int, str | None]] = []
    for number in lines:
        entry = _ENTRY.match(document.lines[number][:MAX_LINE])
        if entry is None or entry["name"].startswith(("```", "~~~")):
            continue
        column, name = entry.start("name"), entry["name"]
        while above and above[-1][0] >= column:
            above.pop()
        parent = above[-1][1] if above else ""
        has_branch = bool(entry["margin"].strip())
        is_name = len(name) < 200 and _NAME.fullmatch(name) and not name.startswith(("..", "./"))
        is_entry = is_name and (
            name.endswith("/") or _REMARK.match(entry["rest"]) or (has_branch and "." in name)
        )
        if not is_entry or parent is None:
            # A label at the top, such as `.` or `My project`, stands for the root.
            above.append((column, None if above or has_branch else ""))
            continue
        path = f"{parent}{name}"
        above.append((column, path.rstrip("/") + "/"))
        if parent or has_branch:
            yield Citation("path", name, path, number, column, column + len(name), "tree")
