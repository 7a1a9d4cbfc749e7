"""Join memories into one of them.

That one keeps its id, its history and, unless it must become private, its path.
"""

import os
import posixpath
from itertools import count, product

from memtui.engine.base.errors import InvalidInput
from memtui.engine.base.memory import Memory
from memtui.engine.base.paths import as_stored
from memtui.engine.base.text_files import split_keeping_ends, split_lines
from memtui.engine.editing.editor import Editor
from memtui.engine.editing.index_lines import IndexLines
from memtui.engine.editing.merge.fields import changed_fields, merge_frontmatter, values_of
from memtui.engine.editing.merge.references import with_own_references
from memtui.engine.editing.merge.said import JoinedNote
from memtui.engine.editing.merge.text import MergedText
from memtui.engine.editing.moving import check_not_index, is_kept_out
from memtui.engine.editing.relinking import Relinker
from memtui.engine.editing.tracking import is_personal, tracked_among
from memtui.engine.history.change import Change, RowWrite
from memtui.engine.history.draft import Draft
from memtui.engine.history.operation import Row
from memtui.engine.index.links.anchors import moved_anchors
from memtui.engine.markdown.document import Document
from memtui.engine.sources.documents import loaded_at_start, read_document
from memtui.engine.sources.project_sources import find_sources
from memtui.engine.sources.source import LOCAL_FOLDER, is_local
from memtui.engine.storage.tables.usage import learned_phrases, overrides_of

_NO_CONDITIONS = ("name", "title", "description", "merged_from", "merged_values")


def merge_into(editor: Editor, change: Change, sources: list[Memory], title: str) -> Draft:
    """Add the merge to `change`, and return the draft of the first source, which absorbs the
    others.
    """
    _check(editor, sources)
    drafts = [change.draft(memory) for memory in sources]
    kept, *absorbed = drafts
    for draft in drafts:
        if draft.is_removed or draft.original.lossy:
            cause = "is being removed" if draft.is_removed else "has bytes that are not valid text"
            raise InvalidInput(f"{draft.memory.path} {cause}, so it cannot be merged.")
        if (block := draft.document.frontmatter) and block.problem:
            raise InvalidInput(
                f"The frontmatter of {draft.memory.path} is broken, {block.problem}. Fix it first."
            )
    _check_conditions(drafts)
    if not kept.original.encoding.startswith("utf"):  # the others' text may not fit into it
        kept.as_utf8 = True
        change.notes.append(f"{kept.memory.path} will be saved as UTF-8.")
    kept.path = as_stored(_place_for(editor, change, sources))
    replaced = _set_fields(editor, change, kept, sources, title)

    relinker = Relinker(change, drafts, heirs={draft.memory.id: kept for draft in absorbed})
    index_lines = IndexLines(relinker)
    index_lines.take_out()
    text, documents = _joined(relinker, drafts)
    for draft in absorbed:
        draft.remove()
        draft.gives_text_away = True
    for draft in relinker.others:
        draft.text = relinker.relinked(draft)
    kept.text = text
    kept.parents.update(draft.memory.hash for draft in absorbed)
    merge_frontmatter(kept, list(zip(sources, documents, strict=True)), replaced)
    kept.keep_date()
    index_lines.put_in()

    _add_usage(change, sources)
    transfer_state(editor, change, sources[1:], kept.memory.id)
    return kept


def transfer_state(editor: Editor, change: Change, sources: list[Memory], heir: int) -> None:
    """Give a memory the facts and the learned triggers of those that it replaces."""
    state = editor.store.state
    learned: dict[str, Row] = {}
    for memory in sources:
        facts = editor.journal.records.facts(memory_id=memory.id)
        change.rows += [
            RowWrite("facts", {"id": fact["id"]}, {"memory_id": heir}) for fact in facts
        ]
        learned |= {
            row.phrase: {"query": row.query, "time": row.time}
            for row in learned_phrases(state, memory.id)
        }
    change.rows += [
        RowWrite("learned", {"memory_id": heir, "phrase": key}, row) for key, row in learned.items()
    ]


def _add_usage(change: Change, sources: list[Memory]) -> None:
    """Give the first source the loads and votes of all."""
    kept = sources[0]
    loads = sum(memory.loads for memory in sources)
    votes = sum(memory.votes for memory in sources)
    if loads == kept.loads and votes == kept.votes:
        return
    last = max((memory.last_loaded for memory in sources if memory.last_loaded), default=None)
    confidence = kept.confidence
    if votes:
        confidence = sum(memory.confidence * memory.votes for memory in sources) / votes
    change.rows.append(
        RowWrite.usage(kept.id, loads=loads, last_loaded=last, votes=votes, confidence=confidence)
    )


def _check(editor: Editor, sources: list[Memory]) -> None:
    if len(sources) < 2:
        raise InvalidInput("Name at least two memories to merge.")
    places = find_sources(editor.store.project, editor.store.settings)
    for memory in sources:
        check_not_index(places, memory)
        if memory.withheld:
            raise InvalidInput(
                f"{memory.path} cannot be merged until it is fixed: {memory.withheld}."
            )
    if len({(memory.scope, memory.user) for memory in sources}) > 1:
        raise InvalidInput("Memories of different scopes or users cannot be merged.")


def _check_conditions(drafts: list[Draft]) -> None:
    """Refuse to make a rule for some files apply to others too."""
    rules = [draft for draft in drafts if not all(loaded_at_start(draft.path, draft.before))]
    for rule, other in product(rules, drafts):
        if _conditions(rule.before) != _conditions(other.before):
            raise InvalidInput(
                f"{rule.path} applies only at times, and {other.path} has other frontmatter. "
                "Merged, each would apply where the other does. Give them the same conditions first."
            )


def _conditions(rule: Document) -> dict[str, object]:
    values = rule.frontmatter.values if rule.frontmatter else {}
    return {key: value for key, value in values.items() if key not in _NO_CONDITIONS}


def _place_for(editor: Editor, change: Change, sources: list[Memory]) -> str:
    """The merged memory's path, which is out of git if any source is private or kept out of it."""
    project = editor.store.project
    kept = sources[0]
    tracked = tracked_among(project, [memory.path for memory in sources])
    guarded = any(memory.is_confidential or is_kept_out(memory, tracked) for memory in sources)
    stays_personal = is_personal(kept.path) or not any(is_local(memory.path) for memory in sources)
    if not guarded or (kept.path not in tracked and stays_personal):
        return kept.path
    local = next((memory for memory in sources if is_local(memory.path)), None)
    home = posixpath.dirname(local.path) if local else f"{LOCAL_FOLDER}/{kept.folder}"
    stem = posixpath.splitext(posixpath.basename(kept.path))[0]
    taken = {draft.path for draft in change.drafts}
    path = f"{home}/{stem}.md"
    numbers = count(2)
    while path in taken or os.path.lexists(project.absolute(path)):
        path = f"{home}/{stem}-{next(numbers)}.md"
    change.notes.append(f"A source is private or local, so the result goes to {path}, out of git.")
    return path


def _set_fields(
    editor: Editor, change: Change, kept: Draft, sources: list[Memory], title: str
) -> dict[str, object]:
    """Give the kept memory the fields of all. Returns its own values that had to give way."""
    before = values_of(kept.document)
    ranks = editor.catalog.rank_fields()
    fields = changed_fields(sources, max(ranks[memory.id].importance for memory in sources))
    if fields.get("importance") == ranks[kept.memory.id].importance:
        del fields["importance"]  # the difference is only what maintenance has added
    if title and title != kept.memory.title:
        fields["title"] = title
    if kept.moves and kept.memory.sensitivity != kept.metadata().sensitivity:
        fields.setdefault("sensitivity", kept.memory.sensitivity)
    kept.set_fields(fields)
    if overridden := fields.keys() & overrides_of(editor.store.state, kept.memory.id):
        change.rows.append(
            editor.override(kept.memory, {name: fields[name] for name in overridden})
        )
    after = values_of(kept.document)
    return {key: value for key, value in before.items() if after.get(key) != value}


def _joined(relinker: Relinker, drafts: list[Draft]) -> tuple[str, list[Document]]:
    """The merged text, and each source as it reads from there.

    It takes two passes, because which lines stay depends on where their links lead, and the
    links' anchors depend on which headings stay.
    """
    before = [draft.document for draft in drafts]

    def relinked() -> list[Document]:
        return list(
            map(read_document, with_own_references([relinker.relinked(draft) for draft in drafts]))
        )

    titles = [draft.memory.title for draft in drafts]
    kept, *others = map(JoinedNote, relinked(), titles)
    layout = MergedText(kept)
    for note in others:
        layout.add(note)
    whole = read_document("\n".join(layout.lines))
    for draft, document, places in list(zip(drafts, before, layout.places, strict=True))[1:]:
        relinker.anchors[draft.memory.id] = moved_anchors(document, whole, places)
    documents = relinked()
    for document, copies in zip(documents, layout.copies, strict=True):
        for old, new in copies.items():
            if document.lines[old].strip():
                layout.lines[new] = document.lines[old]
    return _with_endings(layout.lines, drafts[0]), documents


def _with_endings(lines: list[str], kept: Draft) -> str:
    """Join the lines. The kept file's own end as they did, and new ones like its first."""
    own = [line[len(split_lines(line)[0]) :] for line in split_keeping_ends(kept.text)]
    parts = []
    for number, line in enumerate(lines[:-1]):
        has_own = number < len(own) and own[number]
        parts.append(line + (own[number] if has_own else kept.original.newline))
    return "".join(parts) + lines[-1]
