"""The globs that the setting `sources` takes: `*`, `?`, `**`, `[a-z]` and `{one,other}`, in any case."""

import re
from itertools import takewhile

SUFFIXES = (".md", ".markdown", ".mdc")

_TOKEN = re.compile(r"\*\*/|\*\*|\[[\w-]+\]|\{[\w.-]+(?:,[\w.-]+)+\}|.", re.DOTALL)
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


class Glob:
    """Matches paths from a source's folder. A glob that matches a folder takes all that is in it."""

    def __init__(self, pattern: str) -> None:
        parts = pattern.split("/")
        names_files = pattern.lower().endswith(SUFFIXES)
        self._whole = _compiled(pattern, "" if names_files else "(?:/.*)?")
        self._name = _compiled(parts[-1]) if names_files and "**" not in parts[-1] else None
        folders = parts[:-1] if names_files else parts
        self._levels = [_compiled(part) for part in takewhile(lambda part: "**" not in part, folders)]
        self._is_bounded = names_files and "**" not in pattern

    def matches(self, folder: str, name: str) -> bool:
        """`folder` is empty, or ends with a slash."""
        if self._name and not self._name.fullmatch(name):  # far quicker, and it rules out most files
            return False
        return bool(self._whole.fullmatch(folder + name))

    def may_match_in(self, folder: str) -> bool:
        """Whether a folder is worth listing: `*.md` in the root must not walk the whole repository."""
        names = folder.split("/")
        if self._is_bounded and len(names) > len(self._levels):
            return False
        return all(level.fullmatch(name) for level, name in zip(self._levels, names, strict=False))


def _compiled(pattern: str, ending: str = "") -> re.Pattern[str]:
    return re.compile("".join(map(_translated, _TOKEN.findall(pattern))) + ending, re.IGNORECASE | re.DOTALL)


def _translated(token: str) -> str:
    if token in _WILDCARDS:
        return _WILDCARDS[token]
    if len(token) == 1:
        return re.escape(token)
    return token if token[0] == "[" else f"(?:{'|'.join(map(re.escape, token[1:-1].split(',')))})"
