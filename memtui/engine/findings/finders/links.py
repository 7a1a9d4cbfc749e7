"""Links to a note, or to a heading of one, that lead nowhere."""

import posixpath
from collections.abc import Iterator

from memtui.engine.base.text_files import decode
from memtui.engine.findings.code import grounds
from memtui.engine.findings.code.citation_dates import Written
from memtui.engine.findings.code.codebase import Codebase
from memtui.engine.findings.code.fates import finding_for
from memtui.engine.findings.code.note import DeadLink, Note, blame
from memtui.engine.findings.code.paths import Fate
from memtui.engine.findings.code.spelling import as_link_target, path_spelling, wiki_spelling
from memtui.engine.findings.finding import Finding, Offer
from memtui.engine.git.contents import read_contents
from memtui.engine.git.history import last_of
from memtui.engine.git.log import Commit
from memtui.engine.index.links.anchors import anchor_line
from memtui.engine.sources.documents import read_document


def find(notes: list[Note], code: Codebase | None) -> Iterator[Finding]:
    links = {(note, link.citation): link for note in notes for link in note.dead_links}
    if code is None:
        for (note, _), link in links.items():
            yield _dead(note, link)
        return
    for note, citation, written in code.date(links):
        yield _with_history(note, links[note, citation], written, code)


def _dead(note: Note, link: DeadLink) -> Finding:
    cited = link.citation.text
    cause = f"path:{link.target}" if link.target else f"link:{cited}"
    if link.namesake:
        path = posixpath.relpath(link.namesake, posixpath.dirname(note.memory.path) or ".")
        return note.finding(
            link.citation,
            "index" if link.is_entry else "link",
            f"the link to `{cited}` leads nowhere, and may mean `{link.namesake}`",
            cause=cause,
            replacement=as_link_target(path),
            target=link.target,
            moved_to=link.namesake,
        )
    if not link.is_entry:
        evidence = f"the link to `{cited}` leads nowhere"
        return note.finding(link.citation, "link", evidence, cause=cause, target=link.target)
    evidence = f"`{cited}` is listed but does not exist"
    finding = note.finding(link.citation, "index", evidence, cause=cause, target=link.target)
    if link.target and cited.lower().endswith(".md"):
        finding.offers = (Offer("fix"),)  # takes the entry out
    return finding


def _with_history(note: Note, link: DeadLink, written: Written, code: Codebase) -> Finding:
    """Add the commit that broke the link, and the fix if its note has moved."""
    citation, finding = link.citation, _dead(note, link)
    if link.form == "anchor":
        note.grounds.add(grounds.content(code.git_path(link.place[0])))
        loss = _anchor_loss(link, written, code)
        blame(finding, loss)
        if not finding.uncommitted:
            _blame_writer(finding, written, loss)
        return finding

    note.grounds.update(code.paths.grounds_of_missing(citation, code.place(note), written))
    fate = _fate(note, link, written, code)
    if fate:
        note.grounds.update(code.paths.grounds_of_move(fate.was.path, citation))
    if fate and fate.moved_to:
        is_wiki = link.form == "wiki"
        spelled = (
            wiki_spelling(citation, fate) if is_wiki else path_spelling(citation, fate, code.paths)
        )
        finding = finding_for(
            note, citation, fate, spelled, code, "index" if link.is_entry else "link"
        )
    elif fate:
        gone = finding_for(note, citation, fate, None, code)
        finding.cause, finding.target = gone.cause, gone.target
        blame(finding, fate.change.commit)

    if written.uncommitted or _is_only_gone_from_disk(link, code):
        blame(finding, code.history.now)
    else:
        _blame_writer(finding, written, fate.change.commit if fate else None)
    return finding


def _blame_writer(finding: Finding, written: Written, loss: Commit | None) -> None:
    """Blame the commit that wrote the link, if its target was not there by then."""
    writer = written.commit if written.exact else None
    if writer and (loss is None or writer.order > loss.order):
        blame(finding, writer)
        finding.never_worked = True


def _fate(note: Note, link: DeadLink, written: Written, code: Codebase) -> Fate | None:
    here = code.place(note).note
    if not here:
        return None
    if link.form == "wiki":
        return code.paths.fate_of_note(link.citation.target, here)
    fate = code.paths.last_fate(link.citation, here)
    if fate is None and written.commit:
        return code.paths.fate_after_note_moved(link.citation, written.path, here, written.commit)
    return fate


def _is_only_gone_from_disk(link: DeadLink, code: Codebase) -> bool:
    """Whether git still tracks the note that it names."""
    if link.target:
        return code.git_path(link.target) in code.history.files
    namesakes = code.paths.ending_with(link.citation.target.removesuffix(".md") + ".md")
    return any(path in code.history.files and not code.paths.look(path) for path in namesakes)


def _anchor_loss(link: DeadLink, written: Written, code: Codebase) -> Commit | None:
    """The commit that took the heading away, if any did."""
    stored, anchor = link.place
    history, path = code.history, code.git_path(stored)
    changes = history.changes(path)
    versions = read_contents(history.repository, (change.new for change in changes if change.new))
    holding = set()
    for blob, data in versions.items():
        if anchor_line(read_document(decode(data).text), anchor) is not None:
            holding.add(blob)
    if written.uncommitted or history.files.get(path) in holding:
        return history.now
    loss = last_of(
        change for change in changes if change.old in holding and change.new not in holding
    )
    return loss.commit if loss else None
