"""Delete statements, move them to another note, or reword one.

Links follow, and no other byte changes.
"""

import re
from collections.abc import Callable

from memtui.engine.base.errors import InvalidInput
from memtui.engine.base.text_files import clean_text, split_lines
from memtui.engine.editing.cut.places import heading_in_place_of
from memtui.engine.editing.cut.selection import Selection
from memtui.engine.editing.cut.target import CutTarget
from memtui.engine.editing.index_lines import IndexLines, index_line
from memtui.engine.editing.outside_links import links_from_other_files
from memtui.engine.editing.relinking import AnchorMap, MovedText, Relinker
from memtui.engine.history.change import Change
from memtui.engine.history.draft import Draft
from memtui.engine.index.links.anchors import AnchorTable, heading_anchors, moved_anchors
from memtui.engine.markdown.document import Document
from memtui.engine.markdown.links import with_replacements
from memtui.engine.markdown.statements import Statement
from memtui.engine.sources.documents import read_document
from memtui.engine.sources.links import all_links

_ID_SIGN = re.compile(r"[<{^]")


def delete_text(change: Change, source: Draft, selection: Selection) -> None:
    """Delete the selection.

    Links to a heading in it are named in the notes, since nothing can stand in for it.
    """
    _take_out(change, source, selection)
    has_heading = any(statement.kind == "heading" for statement in selection.statements)
    if not has_heading and not any(
        _ID_SIGN.search(source.before.lines[number]) for number in selection.lines
    ):
        return  # no link can lead there, which spares a look at other files
    is_cut = _leads_into(selection)
    relinker = Relinker(change, [source])
    follow = _remaining_anchors(source, selection)
    relinker.anchors[source.memory.id] = lambda anchor: anchor if is_cut(anchor) else follow(anchor)
    for draft in (source, *relinker.others):
        skipped = selection.lines if draft is source else set()
        _relink(relinker, draft, skipped)
        for link in all_links(draft.before):
            is_left = link.line not in skipped and link.kind != "reference" and is_cut(link.anchor)
            if is_left and relinker.before.resolve(link, draft.path).id == source.memory.id:
                change.notes.append(
                    f"{draft.path}:{link.line + 1} links to #{link.anchor}, which will be gone."
                )
    change.notes += links_from_other_files(change, {source.path}, is_cut)


def move_text(change: Change, source: Draft, selection: Selection, target: CutTarget) -> None:
    """Move the selection into the target. Links in it and to it follow."""
    text = selection.text()
    if source.original.lossy and "\ufffd" in text:
        raise InvalidInput(
            f"Those lines of {source.path} have bytes that are not valid {source.encoding}."
        )
    moved = read_document(text)
    result, first_line = target.result(moved)
    arrived = [heading.start + first_line for heading in moved.outline.headings]
    places = dict(zip(_heading_lines(source.before, selection.lines), arrived, strict=False))
    is_moved = _leads_into(selection)
    part = MovedText(
        is_moved, target.path, target.is_confidential, moved_anchors(source.before, result, places)
    )

    # In an index, the new file's line takes the place of the text, where it is read if the text
    # was.
    pointer = ""
    kept_heading = None
    first = moved.statement_at(0)
    is_topic = target.home.heading or (first and (first.level or first.kind == "item"))
    if target.is_listed_in(source.path) and is_topic:
        metadata = target.metadata(result)
        pointer = index_line(metadata, target.path, source.path)
        opening = next(iter(selection.statements), None)
        heading = heading_in_place_of(source.before, opening, metadata.title)
        if opening and heading:
            pointer = heading + pointer
            kept_heading = opening.start
    _take_out(change, source, selection, pointer)
    source.gives_text_away = True

    relinker = Relinker(change, [source])
    relinker.anchors[source.memory.id] = _remaining_anchors(source, selection, kept_heading)
    relinker.split(source.memory.id, part, None if target.draft else result)
    for draft in (source, *relinker.others):
        _relink(relinker, draft, selection.lines if draft is source else set())
    text = with_replacements(
        text, relinker.replacements(moved, source.path, target.path, target.encoding)
    )
    target.receive(text)
    if not target.draft and not pointer:
        IndexLines(relinker).list_new(target.path, target.metadata(result))
    change.notes += links_from_other_files(change, {source.path}, is_moved)


def reword(change: Change, draft: Draft, statement: Statement, text: str) -> None:
    """Replace a statement's words. It keeps its bullet or its heading's marks, and its comments."""
    _check_not_withheld(draft)
    lines = split_lines(clean_text(text).strip("\r\n"))
    if not "".join(lines).strip():
        raise InvalidInput("The text is empty. To remove a statement, cut it.")
    written = "\n".join(draft.before.lines[statement.start : statement.end])
    new = "\n".join(_in_place_of(statement, lines))
    if new == statement.text:
        return
    for comment in re.findall(r"(?s)<!--.*?-->|<a (?:id|name)=[^<>]*></a>", written):
        if comment not in statement.text and comment not in new:
            new += f" {comment}"
    draft.replace_lines(statement.start, statement.end, new)
    draft.keep_sensitivity()

    old_headings = heading_anchors(draft.before)
    new_headings = heading_anchors(draft.document)
    if list(old_headings) != list(new_headings) and len(old_headings) == len(new_headings):
        places = dict(zip(old_headings.values(), new_headings.values(), strict=True))
        follow = moved_anchors(draft.before, draft.document, places)
        relinker = Relinker(change, [draft])
        relinker.anchors[draft.memory.id] = follow
        for each in (draft, *relinker.others):
            _relink(
                relinker,
                each,
                set(range(statement.start, statement.end)) if each is draft else set(),
            )
        change.notes += links_from_other_files(
            change, {draft.path}, lambda anchor: follow(anchor) != anchor
        )


def _in_place_of(statement: Statement, lines: list[str]) -> list[str]:
    """The new lines with the margin that keeps them where the statement is: in its list, quote or
    outline.
    """
    if statement.kind == "heading":
        marks = re.match(r"\s*#+\s+", statement.text)
        if lines[0].lstrip().startswith("#") or len(lines) > 1:
            return lines
        if marks:
            return [marks[0] + lines[0].strip()]
        underline = statement.text.rpartition("\n")[2]
        return [lines[0].strip(), underline]
    if statement.kind == "code":
        return lines
    words = lines[0].removeprefix(statement.marker).lstrip()
    if statement.kind == "item" and not lines[0].startswith(statement.marker):
        words = re.sub(r"^(?:[-*+]|\d{1,9}[.)])\s+", "", words)
    margin = re.sub(r"[^\s>]", " ", statement.marker)
    result = [statement.marker + words]
    for line in lines[1:]:
        needs_margin = line.strip() and not line.startswith(margin)
        result.append(margin + line if needs_margin else line)
    return result


def _leads_into(selection: Selection) -> Callable[[str], bool]:
    """A test of whether an anchor leads into the selected lines."""
    table = AnchorTable(selection.document)
    return lambda anchor: (
        anchor.lower() not in ("", "top") and table.line_of(anchor) in selection.lines
    )


def _take_out(change: Change, source: Draft, selection: Selection, pointer: str = "") -> None:
    """Take the selection out of its file. `pointer` is a line to leave in the place of the text."""
    _check_not_withheld(source)
    if len(selection.statements) == len(source.before.statements):
        raise InvalidInput(
            f"That is all the text of {source.path}. To remove a memory, forget it; to join two, "
            "merge them."
        )
    lines = set(selection.lines) if pointer else selection.lines | selection.spare_rules()
    for run in selection.runs():
        if pointer or selection.separates_text(run):
            source.replace_lines(run.start, run.stop, pointer)
            lines -= set(run)
            pointer = ""
    source.cut_lines(lines)
    source.keep_sensitivity()
    change.notes += selection.notes


def _check_not_withheld(draft: Draft) -> None:
    if draft.memory.withheld:
        raise InvalidInput(
            f"{draft.path} was not changed: {draft.memory.withheld}. Fix that in an editor first."
        )


def _remaining_anchors(source: Draft, selection: Selection, kept: int | None = None) -> AnchorMap:
    """The new anchors of the headings that stay, with the one in place of the line `kept`.

    Repeated ones are numbered, so a cut can change them.
    """
    staying = [
        heading.start
        for heading in source.before.outline.headings
        if heading.start not in selection.lines or heading.start == kept
    ]
    after = source.document
    places = dict(zip(staying, (heading.start for heading in after.outline.headings), strict=False))
    return moved_anchors(source.before, after, places)


def _heading_lines(document: Document, among: set[int]) -> list[int]:
    return [heading.start for heading in document.outline.headings if heading.start in among]


def _relink(relinker: Relinker, draft: Draft, skipped: set[int]) -> None:
    """Rewrite the links of a file that stays where it is, except on the lines that go."""
    for line, span, text in relinker.replacements(
        draft.before, draft.path, draft.path, draft.encoding, skipped
    ):
        draft.replace(line, span, text)
