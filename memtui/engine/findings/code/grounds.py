"""The grounds of a check: the facts on which a note's findings rest.

While a finder judges a note, it adds to `note.grounds` each fact that it has relied on. A later
check works out which facts may have changed (see `difference.py`), and judges again only the notes
that rest on one. So a finder must name every fact that could change its answer. Naming too many
only costs time. What the history held at a past commit never changes, and needs no ground.

A ground is a text: its kind, and then what it is about, with tabs between.
"""

import os
import posixpath
from collections.abc import Iterator

from memtui.engine.git.repository import IGNORE_FILE

#: Tools leave these behind in a folder that git has emptied.
LEFTOVERS = {"__pycache__", ".DS_Store", "node_modules", ".pytest_cache"}
_FIRST_ENTRIES = 10
_PACKAGE_FILES = ("__init__", "index")

#: Every note rests on this. It stands for changes too rare to be worth following.
EVERYTHING = "everything"
#: No commit is made, and nothing else is staged.
SAME_CODE = "same code"
#: No note is added, changed or removed.
SAME_NOTES = "same notes"
#: The clone gets none of the contents that it lacks.
SAME_OBJECTS = "same objects"
#: What each ground of `lines` starts with.
LINES = "lines\t"


def path(ending: str) -> str:
    """No file or folder with this ending comes or goes. It need not have the file's extension."""
    return f"path\t{_plain(ending)}"


def stays(ending: str) -> str:
    """None with this ending goes. That is enough for what holds: one more would hold it too."""
    return f"stays\t{_plain(ending)}"


def stays_at(whole: str) -> str:
    """What is at this absolute path does not go. Its namesakes may."""
    return f"stays\t{whole}"


def _plain(ending: str) -> str:
    parts = posixpath.normpath(ending).split("/")
    return "/".join(part for part in parts if part not in ("", "..", "~"))


def paths_ending(whole: str, *, goes: bool) -> Iterator[str]:
    """Each ground of those kinds that is shaken when this file or folder comes, or `goes`."""
    stem = posixpath.splitext(whole)[0]
    spellings = {whole, stem}
    if posixpath.basename(stem) in _PACKAGE_FILES:
        spellings.add(posixpath.dirname(stem))
    for ending in spellings:
        while ending:
            yield f"path\t{ending}"
            if goes:
                yield f"stays\t{ending}"
            ending = ending.partition("/")[2]


def below(folder: str, part: str = "", pattern: str = "") -> str:
    """No file comes or goes below git's folder, or none that has `part` and matches a glob.

    A line break in `part` stands for the end of the path.
    """
    return f"below\t{folder}\t{part}\t{pattern}"


def content(git_path: str) -> str:
    """Nothing happens to this file in git."""
    return f"content\t{git_path}"


def lines(git_path: str) -> str:
    """This file's lines stay where they are. No guard fails by that, so none looks at it."""
    return f"{LINES}{git_path}"


def word(text: str) -> str:
    """No line of code and no path with this word comes or goes."""
    return f"word\t{text}"


def kept(git_path: str, text: str, *, as_function: bool) -> str:
    """This file keeps a name alive."""
    return f"{'function' if as_function else 'kept'}\t{git_path}\t{text}"


def defined(what: str, name: str) -> str:
    """No file starts or stops defining this name. `what` keeps the finders' names apart."""
    return f"defined\t{what}\t{name}"


def clock(time: float) -> str:
    """The same commit was the newest at this time."""
    return f"clock\t{time}"


def note(memory_id: int) -> str:
    """This note stays as it is."""
    return f"note\t{memory_id}"


def note_name(key: str) -> str:
    """No other note comes to answer to this `name_key`."""
    return f"name\t{key}"


class Disk:
    """Remembers each look at the disk, since git cannot tell what has changed there."""

    def __init__(self) -> None:
        #: The answers of `look`, by absolute path.
        self.seen: dict[str, str] = {}

    def look(self, whole: str) -> str:
        """Describe what is at a path: nothing, `file`, or a slash and a folder's first entries.

        Of a file with git's ignore rules, it gives the time as well.
        """
        if whole not in self.seen:
            self.seen[whole] = _described(whole)
        return self.seen[whole]


def has_entries(seen: str) -> bool:
    """Whether an answer of `Disk.look` tells of a folder that is not empty."""
    return seen.startswith("/") and seen != "/"


def _described(whole: str) -> str:
    try:
        if not os.access(whole, os.F_OK):
            return ""
        if whole.endswith(f"/{IGNORE_FILE}"):
            return f"file {os.stat(whole).st_mtime_ns}"
        entries = sorted(set(os.listdir(whole)) - LEFTOVERS)
    except ValueError:  # no file has such a name
        return ""
    except OSError:
        return "file"
    return "/" + "/".join(entries[:_FIRST_ENTRIES])
