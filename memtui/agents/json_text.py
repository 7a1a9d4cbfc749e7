"""Edit JSON as text, so that a user's order, spacing and comments stay as they are."""

import json
import re
from collections.abc import Container
from dataclasses import dataclass, field
from typing import Any

Key = str | int

_BLANK = re.compile(r"(?>\s|//[^\n]*|/\*.*?\*/)*+", re.DOTALL)
_DECODER = json.JSONDecoder()


@dataclass
class _Node:
    """A value and its place in the text."""

    value: Any
    #: Where its key starts, if it has one; where its value does; and where that ends.
    head: int
    start: int
    end: int = 0
    #: The position of the comma after it.
    comma: int | None = None
    children: "dict[Key, _Node]" = field(default_factory=dict)


class JsonText:
    """Comments and trailing commas are accepted.

    Raises `json.JSONDecodeError` for anything else.
    """

    def __init__(self, text: str, kept: Container[tuple[Key, ...]] = ()) -> None:
        #: The lists and objects that stay even when they are left empty.
        self.kept = kept
        self.newline = "\r\n" if "\r\n" in text else "\n"
        self._parse(text)

    def get(self, *path: Key) -> Any:
        node = self._find(path)
        return node.value if node else None

    def set(self, *path: Key, value: object) -> None:
        """Missing objects on the way are made. A position past the end of a list appends."""
        if node := self._find(path):
            if node.value != value:
                self._splice(node.start, node.end, self._dumped(value, self._indent_at(node.head)))
        elif parent := self._find(path[:-1]):
            self._append(parent, path[-1], value)
        else:
            self.set(*path[:-1], value=[value] if isinstance(path[-1], int) else {path[-1]: value})

    def remove(self, *path: Key) -> None:
        """Remove a value, and each list or object that it leaves empty, without even a comment."""
        node, parent = self._find(path), self._find(path[:-1])
        if not (node and parent):
            return
        earlier = [other for other in parent.children.values() if other.end <= node.head]
        start = len(self.text[: node.head].rstrip())
        end = node.end if node.comma is None else node.comma + 1
        gap_start = earlier[-1].end if earlier else parent.start
        if "//" in self.text[gap_start:start] and self.text[end] not in "\r\n":
            start = node.head  # what follows must not end up in that comment
        text = self.text[:start] + self.text[end:]
        if node.comma is None and earlier and (comma := earlier[-1].comma):
            text = text[:comma] + text[comma + 1 :]
        self._parse(text)
        parent = self._find(path[:-1])
        if parent and not self.text[parent.start + 1 : parent.end - 1].strip():
            self._splice(parent.start + 1, parent.end - 1, "")
            if len(path) > 1 and path[:-1] not in self.kept:
                self.remove(*path[:-1])

    def _append(self, parent: _Node, key: Key, value: object) -> None:
        if not isinstance(parent.value, list if isinstance(key, int) else dict):
            raise json.JSONDecodeError(
                f"Expecting {'a list' if isinstance(key, int) else 'an object'}",
                self.text,
                parent.start,
            )
        last = next(reversed(parent.children.values()), None)
        label = "" if isinstance(key, int) else f"{json.dumps(key)}: "
        outer = self._indent_at(parent.head)
        end = len(self.text[: parent.end - 1].rstrip())  # after any comment
        if last and "\n" not in self.text[parent.start : parent.end]:
            item = f" {label}{json.dumps(value, ensure_ascii=False)}"
        else:
            indent = self._indent_at(last.head) if last else outer + self._step
            item = f"{self.newline}{indent}{label}{self._dumped(value, indent)}"
        closing = "" if last or "\n" in self.text[end : parent.end] else self.newline + outer
        has_trailing_comma = bool(last and last.comma)
        if has_trailing_comma:
            item += ","
        text = self.text[:end] + item + closing + self.text[end:]
        self._parse(
            f"{text[: last.end]},{text[last.end :]}" if last and not has_trailing_comma else text
        )

    @property
    def _step(self) -> str:
        first = re.search(r"\n([ \t]+)\"", self.text)
        return first[1] if first else "  "

    def _indent_at(self, position: int) -> str:
        line = self.text[self.text.rfind("\n", 0, position) + 1 : position]
        return line[: len(line) - len(line.lstrip())]

    def _dumped(self, value: object, indent: str) -> str:
        return json.dumps(value, indent=self._step, ensure_ascii=False).replace(
            "\n", self.newline + indent
        )

    def _splice(self, start: int, end: int, replacement: str) -> None:
        self._parse(self.text[:start] + replacement + self.text[end:])

    def _find(self, path: tuple[Key, ...]) -> _Node | None:
        node: _Node | None = self._root
        for key in path:
            node = node.children.get(key) if node else None
        return node

    def _parse(self, text: str) -> None:
        self.text = text
        self._root = self._node(self._skip(0), self._skip(0))
        if self._skip(self._root.end) != len(text):
            raise json.JSONDecodeError("Extra data", text, self._skip(self._root.end))

    def _skip(self, position: int) -> int:
        blank = _BLANK.match(self.text, position)
        return blank.end() if blank else position

    def _node(self, head: int, start: int) -> _Node:
        text = self.text
        closing = {"{": "}", "[": "]"}.get(text[start : start + 1])
        if closing is None:
            value, end = _DECODER.raw_decode(text, start)
            return _Node(value, head, start, end)
        node, position = _Node(None, head, start), self._skip(start + 1)
        while not text.startswith(closing, position):
            key, value_start = (
                self._key(position) if closing == "}" else (len(node.children), position)
            )
            if key in node.children:
                raise json.JSONDecodeError(f"The key {key!r} is there twice", text, position)
            child = node.children[key] = self._node(position, value_start)
            position = self._skip(child.end)
            if text.startswith(",", position):
                child.comma, position = position, self._skip(position + 1)
            elif not text.startswith(closing, position):
                raise json.JSONDecodeError(f"Expecting ',' or '{closing}'", text, position)
        values = {key: child.value for key, child in node.children.items()}
        node.value = values if closing == "}" else list(values.values())
        node.end = position + 1
        return node

    def _key(self, position: int) -> tuple[Key, int]:
        key, end = _DECODER.raw_decode(self.text, position)
        if not isinstance(key, str) or not self.text.startswith(":", self._skip(end)):
            raise json.JSONDecodeError("Expecting a key and ':'", self.text, position)
        return key, self._skip(self._skip(end) + 1)
