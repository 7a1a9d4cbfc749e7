"""Notes that have no line in the index which should list them."""

import posixpath
from collections.abc import Iterator

from memtui.engine.findings.code import grounds
from memtui.engine.findings.code.cache import finding_key
from memtui.engine.findings.code.codebase import Codebase
from memtui.engine.findings.code.note import Note, blame
from memtui.engine.findings.finding import Finding, Offer
from memtui.engine.git.history import last_of


def find(notes: list[Note], code: Codebase | None) -> Iterator[Finding]:
    for index in notes:
        # A note is not missing from its index if the fix of a link will list it.
        relinked = {
            finding.moved_to for finding in index.findings if finding.kind in ("index", "link")
        }
        for path in index.unlisted:
            if path in relinked:
                continue
            finding = _unlisted(index, path)
            changes = code.history.changes(code.git_path(path)) if code else []
            if code:
                index.grounds.add(grounds.content(code.git_path(path)))
            if addition := last_of(change for change in changes if not change.old):
                blame(finding, addition.commit)
            yield finding


def _unlisted(index: Note, path: str) -> Finding:
    below = posixpath.relpath(path, posixpath.dirname(index.memory.path) or ".")
    lines = index.document.lines
    last_line = len(lines) if lines[-1] else len(lines) - 1
    has_room = path not in index.without_room
    full = "" if has_room else ", which is too long to take one"
    return Finding(
        kind="index",
        memories=(index.memory,),
        evidence=f"`{below}` has no line in this index{full}",
        cause=f"index:{index.memory.path}",
        offers=(Offer("fix"),) if has_room and below.lower().endswith(".md") else (),
        line=max(1, last_line),
        cited=below,
        key=finding_key("", below),
        target=path,
    )
