"""Files and folders that have moved or gone."""

import posixpath
import re
from collections.abc import Iterator

from memtui.engine.base.memory import SKILLS
from memtui.engine.findings.code import grounds
from memtui.engine.findings.code.codebase import Codebase, Suspect
from memtui.engine.findings.code.fates import finding_for
from memtui.engine.findings.code.note import Note, cited_in
from memtui.engine.findings.code.paths import Fate, is_bare_name
from memtui.engine.findings.code.spelling import path_spelling
from memtui.engine.findings.code.substitutes import substitute_for_file
from memtui.engine.findings.finding import Finding
from memtui.engine.git.log import Commit
from memtui.engine.markdown.citations import Citation


def find(notes: list[Note], code: Codebase) -> Iterator[Finding]:
    missing = []
    for note, citation in cited_in(notes, "path"):
        if citation.setting == "tree":
            citation = _rooted(note, citation, code)
        if shown_by := code.paths.grounds_of_present(citation, code.place(note)):
            note.grounds.update(shown_by)
            note.confirmed.append(citation)
        else:
            note.grounds.add(grounds.path(citation.target))
            if code.paths.may_have_gone(citation, code.place(note)):
                missing.append((note, citation))
    gone_from_trees: dict[Note, list[str]] = {}
    for suspect in code.date(missing):
        note, citation, written = suspect
        note.grounds.update(code.paths.grounds_of_missing(citation, code.place(note), written))
        fate = _fate(suspect, code)
        if fate is None:
            continue
        if citation.setting == "tree":
            folders = gone_from_trees.setdefault(note, [])
            if fate.was.path.startswith(tuple(folders)):
                continue  # the entry that it hangs from is reported
            folders.append(f"{fate.was.path}/")
        if not fate.moved_to and fate.change.path == fate.was.path:
            fate = fate._replace(moved_to=substitute_for_file(code.history, fate.change, note))
        yield finding_for(note, citation, fate, path_spelling(citation, fate, code.paths), code)


def _fate(suspect: Suspect, code: Codebase) -> Fate | None:
    """What became of the thing that a path meant, in the first state of the code that had one."""
    note, citation, written = suspect
    place = code.place(note)
    states = written.states(code.paths.removals(citation, place))
    if written.moved and place.packages:
        states.append(written.moved)  # its package had another path before
    for state in states:
        fate = code.paths.fate(citation, place, state)
        if fate is None and citation.setting == "link" and place.note:
            fate = code.paths.fate_after_note_moved(citation, written.path, place.note, state)
        if fate:
            sure = fate.sure and written.is_certain(state) and not _is_generic(note, citation, code)
            return fate._replace(sure=sure and not _may_mean_a_namesake(suspect, fate, state, code))
    return None


def _may_mean_a_namesake(suspect: Suspect, fate: Fate, state: Commit, code: Codebase) -> bool:
    """Whether the words around a path name another folder that had such a path too.

    "In `packages/web`, see `src/util.ts`" does not mean the root's `src/util.ts`.
    """
    note, citation, _ = suspect
    if citation.setting == "link":
        return False
    ending = citation.target.rstrip("/")
    for path in code.paths.ending_with(ending):
        if path != fate.was.path and code.history.has(path, state):
            folder = posixpath.basename(path.removesuffix(f"/{ending}"))
            word = rf"(?i)(?<![\w-]){re.escape(folder)}(?![\w-])"
            if re.search(word, _words_around(note, citation)):
                return True
    return False


def _words_around(note: Note, citation: Citation) -> str:
    """A citation's statement, what that stands under, and the frontmatter with a rule's globs."""
    document = note.document
    parts = document.lines[: document.frontmatter.closing] if document.frontmatter else []
    if statement := document.statement_at(citation.line):
        parts += [*statement.subject, statement.text]
    return "\n".join(parts).replace(citation.text, "")


def _is_generic(note: Note, citation: Citation, code: Codebase) -> bool:
    """Whether a skill cites a file by a name that any project may have.

    A skill may be meant for any project, each with its own `CONTRIBUTING.md`.
    """
    if note.memory.source != SKILLS or not is_bare_name(citation):
        return False
    return code.paths.has_ever_had(code.git_path(citation.target))


def _rooted(note: Note, entry: Citation, code: Codebase) -> Citation:
    """A drawn tree's entry, without leading folders that are only labels, like a project's name."""
    parts = entry.target.split("/")
    while len(parts) > len(entry.text.split("/")):
        if code.history.named(parts[0]):
            note.grounds.add(grounds.stays(parts[0]))
            break
        note.grounds.add(grounds.path(parts.pop(0)))
    return entry._replace(target="/".join(parts))
