"""Make a finding of what has become of a file or folder."""

from memtui.engine.findings.code.codebase import Codebase
from memtui.engine.findings.code.note import Note
from memtui.engine.findings.code.paths import Fate
from memtui.engine.findings.finding import Finding, LineKind
from memtui.engine.markdown.citations import Citation


def finding_for(
    note: Note,
    citation: Citation,
    fate: Fate,
    replacement: str | None,
    code: Codebase,
    kind: LineKind | None = None,
) -> Finding:
    """The finding for a path that has moved or gone.

    `replacement` is the new path as the note would write it.
    """
    was = fate.was.path
    target = code.stored(was) if code.history.was_file(was) else f"{code.stored(was)}/"
    moved_to = code.stored(fate.moved_to) if fate.moved_to else ""
    if not moved_to:
        evidence = f"`{citation.text}` no longer exists"
    elif fate.moved_to == was:  # the note has moved, not what it links to
        evidence = f"the link to `{citation.text}` no longer reaches `{moved_to}`"
    elif fate.sure:
        evidence = f"`{citation.text}` has moved to `{moved_to}`"
    else:
        evidence = f"`{citation.text}` no longer exists, and may now be `{moved_to}`"
    return note.finding(
        citation,
        kind or ("moved" if fate.sure else "deleted"),
        evidence,
        cause=f"path:{code.stored(code.paths.widest_gone(was))}",
        commit=fate.change.commit,
        replacement=replacement,
        sure=fate.sure,
        target=target,
        moved_to=moved_to,
    )
