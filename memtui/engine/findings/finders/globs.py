"""Patterns of paths that matched files once, and match none now."""

import posixpath
import re
from collections.abc import Iterator
from functools import cache

from memtui.engine.findings.code import grounds
from memtui.engine.findings.code.codebase import Codebase, Suspect
from memtui.engine.findings.code.note import Note
from memtui.engine.findings.finding import Finding
from memtui.engine.git.history import last_of
from memtui.engine.markdown.citations import Citation, Setting, citing_lines
from memtui.engine.markdown.statements import CODE_SPAN
from memtui.engine.sources.globs import Glob

_CHOICE = r"\{[\w./-]+(?:,[\w./-]+)+\}"
_PATTERN = re.compile(rf"(?<![\w/.$<>{{}}~-])(?>[\w@./*-]|{_CHOICE})++(?![<{{$\\])")
_FOLDER_CHOICE = re.compile(rf"{_CHOICE}(?=.*/)")
_SCOPE_KEYS = re.compile(r"(?:applyTo|globs?|paths|fileMatchPattern)\s*:")
_MAX_LENGTH = 200
_MAX_WILDCARDS = 6


def find(notes: list[Note], code: Codebase) -> Iterator[Finding]:
    matching = cache(lambda pattern, base: _ever_matching(pattern, base, code))
    emptied: dict[tuple[Note, Citation], list[str]] = {}
    for note in notes:
        bases = (*code.place(note).packages, code.paths.root)
        for citation in _patterns(note):
            # Each folder in `{server,web}/**` is a claim of its own. `*.{ts,tsx}` is one claim.
            for pattern in _alternatives(citation.target):
                files = next(filter(None, (matching(pattern, base) for base in bases)), [])
                present = next((file for file in files if file in code.history.files), None)
                if present:
                    note.confirmed.append(citation)
                    note.grounds.add(grounds.stays(present))
                elif files:
                    emptied.setdefault((note, citation), []).extend(files)
                for base in bases:
                    if present and matching(pattern, base):
                        break
                    note.grounds.add(grounds.below(*_reach(pattern, base)))
    for suspect in code.date(emptied):
        note, citation, _ = suspect
        if citation.target.startswith("*") and _applies_somewhere(note):
            continue  # a rule may well cover a type of file that the project has none of just now
        if finding := _judge(suspect, emptied[note, citation], code):
            yield finding


def _applies_somewhere(note: Note) -> bool:
    header = note.document.frontmatter
    return header is not None and any(citation.line < header.closing for citation in note.confirmed)


def _patterns(note: Note) -> Iterator[Citation]:
    """A note's globs: those in code that start with a folder, and those that scope a rule."""
    document = note.document
    if "*" not in document.text and "{" not in document.text:
        return
    header_end = document.frontmatter.closing if document.frontmatter else 0
    is_scope = False
    for number, line, language in citing_lines(document):
        in_header = number < header_end
        if in_header and not document.lines[number].startswith((" ", "-")):
            is_scope = bool(_SCOPE_KEYS.match(document.lines[number]))
        if "*" not in line and "{" not in line:
            continue
        if language is not None or (in_header and is_scope):
            code_spans = [(0, len(line))]
        else:
            code_spans = [span.span() for span in CODE_SPAN.finditer(line)]
        for start, end in code_spans:
            for match in _PATTERN.finditer(line, start, end):
                if _is_pattern(match[0], needs_folder=not (in_header and is_scope)):
                    setting: Setting = "block" if language is not None else "span"
                    yield Citation(
                        "path",
                        match[0],
                        match[0].removeprefix("./"),
                        number,
                        *match.span(),
                        setting,
                    )


def _is_pattern(text: str, *, needs_folder: bool) -> bool:
    if len(text) > _MAX_LENGTH or text.count("*") + text.count("{") not in range(
        1, _MAX_WILDCARDS + 1
    ):
        return False
    return not needs_folder or re.match(rf"(?:\./)?(?:[\w.@-]+|{_CHOICE})/", text) is not None


def _alternatives(pattern: str) -> list[str]:
    choice = _FOLDER_CHOICE.search(pattern)
    if choice is None:
        return [pattern]
    return [pattern.replace(choice[0], folder, 1) for folder in choice[0].strip("{}").split(",")]


def _reach(pattern: str, base: str) -> tuple[str, str, str]:
    """The folder that holds all matches, a text that they all have, and the pattern from the top.

    The first two are far quicker to look for.
    """
    if "/" not in pattern:
        pattern = f"**/{pattern}"
    folder = posixpath.join(base, posixpath.dirname(re.split(r"[*{]", pattern)[0])).rstrip("/")
    longest_part = max(re.split(r"\{.*?\}|[*/]", pattern), key=len)
    return folder, longest_part, posixpath.join(base, pattern.rstrip("/"))


def _ever_matching(pattern: str, base: str, code: Codebase) -> list[str]:
    """Every file that a pattern has ever matched, counted from a folder."""
    folder, longest_part, whole = _reach(pattern, base)
    files = code.history.ever_below(folder) if folder else code.history.paths
    glob = Glob(whole)
    return [file for file in files if longest_part in file and glob.matches(file)]


def _judge(suspect: Suspect, files: list[str], code: Codebase) -> Finding | None:
    note, citation, written = suspect
    history = code.history
    removal = last_of(filter(None, map(history.removal, files)))
    if removal is None or any(map(code.paths.exists, files)):
        return None
    for state in written.states([removal.commit]):
        if held := [file for file in files if history.blob(file, state)]:
            for file in held:
                note.grounds.update(map(grounds.path, code.paths.renames.trail(file)))
            is_partial = citation in note.confirmed
            return note.finding(
                citation,
                "deleted",
                f"{'a part of ' if is_partial else ''}`{citation.text}` no longer matches any file",
                cause=f"glob:{citation.target}",
                commit=removal.commit,
                replacement=_followed(citation, held, code),
                target=code.stored(removal.path),
            )
    return None


def _followed(citation: Citation, files: list[str], code: Codebase) -> str | None:
    """The pattern with its leading folders replaced by those that their files have moved to."""
    lead = re.match(rf"(?:{_CHOICE}|[^*{{]+)(?=/)", citation.target)
    if lead is None:
        return None
    folders = []
    for folder in lead[0].strip("{}").split(","):
        homes = set()
        for file in files:
            base, found, below = f"/{file}".partition(f"/{folder}/")
            moved_to = f"/{code.paths.renames.destination(file)}" if found else ""
            if moved_to.endswith(f"/{below}") and moved_to.startswith(f"{base}/"):
                homes.add(moved_to.removesuffix(f"/{below}").removeprefix(f"{base}/"))
        if len(homes) > 1:
            return None
        folders.append(homes.pop() if homes else folder)
    new = folders[0] if len(folders) == 1 else "{" + ",".join(folders) + "}"
    return citation.text.replace(lead[0], new, 1) if new != lead[0] else None
