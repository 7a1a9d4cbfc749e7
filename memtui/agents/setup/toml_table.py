"""Edit one table of a TOML file as text, so that the rest stays as the user wrote it.

The edits go by the look of the lines. Each result is parsed, and refused unless it differs only as intended.
"""

import json
import re
import tomllib
from typing import Any

_STRING = r""""(?:[^"\\\n]|\\.)*+"|'[^'\n]*+'"""
_HEADER = re.compile(rf"(?m)^[ \t]*\[\[?((?:{_STRING}|[\w. \t-])++)\]\]?[ \t]*(?:#.*)?\r?$")
_VALUE = rf"""{_STRING}|\[(?:{_STRING}|#.*+|[^\]"'#])*+\]|\w++"""


class TomlTable:
    """The table `[parent.name]`. Raises `ValueError` for text that is not TOML, or that cannot be edited safely."""

    def __init__(self, text: str, parent: str, name: str) -> None:
        self.text = text
        self.parent, self.name = parent, name
        self.newline = "\r\n" if "\r\n" in text else "\n"
        self.values, self._rest = self._split(text)

    def set(self, values: dict[str, str | bool | list[str]]) -> None:
        """A key may be dotted, to reach into a subtable that does not exist yet."""
        text, lines = self.text, []
        for key, value in values.items():
            if (self.values or {}).get(key) != value:
                written = f"{key} = {json.dumps(value, ensure_ascii=False)}"
                start, end = next(iter(self._spans(text)), (0, 0))
                if present := re.compile(rf"(?m)^[ \t]*({key}[ \t]*=[ \t]*(?:{_VALUE}))").search(text, start, end):
                    text = text[: present.start(1)] + written + text[present.end(1) :]
                else:
                    lines.append(written)
        added = "".join(self.newline + line for line in lines)
        if spans := self._spans(text):
            end = len(text[: spans[0][1]].rstrip())
            text = text[:end] + added + text[end:]
        elif lines:
            ending = self.newline if text.endswith("\n") or not text else ""
            text += f"{self.newline * bool(text)}[{self.parent}.{self.name}]{added}{ending}"
        table = self._accept(text) or {}
        if any(table.get(key) != value for key, value in values.items() if "." not in key):
            raise self._unsafe()

    def remove(self) -> None:
        """With its subtables, and the line break that `set` put before it."""
        text = self.text
        for start, end in reversed(self._spans(text)):
            before, after = text[:start], text[end:]
            is_set_apart = before.endswith(self.newline * 2) or not text.endswith("\n", 0, end)
            text = (before.removesuffix(self.newline) if is_set_apart else before) + after
        if self._accept(text) is not None:
            raise self._unsafe()

    def _spans(self, text: str) -> list[tuple[int, int]]:
        """Of the table and its subtables. Blank lines and comments at the end belong to what follows."""
        headers = list(_HEADER.finditer(text))
        spans = []
        for header, end in zip(headers, [*(later.start() for later in headers[1:]), len(text)], strict=False):
            if re.sub(r"[\"'\s]", "", header[1]).split(".")[:2] == [self.parent, self.name]:
                lines = text[header.start() : end].splitlines(keepends=True)
                while lines[-1].strip()[:1] in ("", "#"):
                    lines.pop()
                spans.append((header.start(), header.start() + sum(map(len, lines))))
        return spans

    def _accept(self, text: str) -> dict[str, Any] | None:
        try:
            values, rest = self._split(text)
        except ValueError:
            raise self._unsafe() from None
        if rest != self._rest:
            raise self._unsafe()
        self.text, self.values = text, values
        return values

    def _split(self, text: str) -> tuple[dict[str, Any] | None, dict[str, Any]]:
        """The table, if it is there, and everything else."""
        document = tomllib.loads(text)
        siblings = document.setdefault(self.parent, {})
        if not isinstance(siblings, dict) or not isinstance(siblings.get(self.name, {}), dict):
            raise self._unsafe()
        return siblings.pop(self.name, None), document

    def _unsafe(self) -> ValueError:
        return ValueError(f"setup can edit {self.name} only as a plain [{self.parent}.{self.name}] table")
