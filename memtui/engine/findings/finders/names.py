"""Names that the code no longer has."""

from collections.abc import Container, Iterator

from memtui.engine.findings.code import grounds
from memtui.engine.findings.code.codebase import Codebase
from memtui.engine.findings.code.names import Name, keepers, read_past, searched_text, words_in_path
from memtui.engine.findings.code.note import FileEdit, Note, cited_in
from memtui.engine.findings.code.substitutes import NameSubstitutes
from memtui.engine.findings.code.vocabulary import Vocabulary, words_in
from memtui.engine.findings.finding import Finding
from memtui.engine.markdown.citations import Citation


def find(notes: list[Note], code: Codebase) -> Iterator[Finding]:
    readings = {
        (note, citation): _readings(note, citation, code)
        for note, citation in cited_in(notes, "name")
    }
    if not readings:
        return
    vocabulary = Vocabulary(code.memo)
    wanted = {name for names in readings.values() for name in names}
    kept_by = keepers(code.history, vocabulary, wanted, lambda part: code.progress(0.4 * part))
    missing: dict[tuple[Note, Citation], Name] = {}
    for (note, citation), names in readings.items():
        note.grounds.update(_ground(name, kept_by.get(name)) for name in names)
        if lacking := [name for name in names if name not in kept_by]:
            missing[note, citation] = lacking[0]
        else:
            note.confirmed.append(citation)

    suspects = code.date(missing)
    dates = [suspect.written for suspect in suspects]
    past = read_past(
        code.history,
        vocabulary,
        set(missing.values()),
        dates,
        lambda part: code.progress(0.4 + 0.6 * part),
    )
    substitutes = NameSubstitutes(code.paths.renames)
    for suspect in suspects:
        note, citation, written = suspect
        name = missing[note, citation]
        removal = past.removal(name, written)
        if removal is None:
            if not past.is_complete(written):
                code.doubt(suspect)
            continue
        yield note.finding(
            citation,
            "symbol",
            _evidence(name, code),
            cause=f"symbol:{name.word}",
            commit=removal.commit,
            replacement=substitutes.of(name.word, past.losses(name, written), note),
        )


def shaken_by(edit: FileEdit, held: Container[str]) -> Iterator[str]:
    in_path = words_in_path(edit.path) if edit.comes_or_goes else []
    old, new = searched_text(edit.path, edit.old), searched_text(edit.path, edit.new)
    changed_lines = set(old.split(b"\n")) ^ set(new.split(b"\n"))
    in_text = (word.decode(errors="replace") for word in set(words_in(changed_lines)))
    for word in {*in_path, *in_text}:
        yield grounds.word(word)
        for is_function in (False, True):
            ground = grounds.kept(edit.path, word, as_function=is_function)
            if ground not in held:
                continue
            name = Name(word, is_function=is_function)
            if not name.is_kept_in(edit.path, new):
                yield ground


def _ground(name: Name, keeper: str | None) -> str:
    if keeper is None:
        return grounds.word(name.word)
    return grounds.kept(keeper, name.word, as_function=name.is_function)


def _readings(note: Note, citation: Citation, code: Codebase) -> list[Name]:
    """The word anywhere in the code, and then what the note means by it if that is narrower."""
    is_call = note.document.lines[citation.line].startswith("(", citation.end)
    packages = filter(code.paths.has_manifest, code.place(note).packages)
    anywhere = Name(citation.target)
    meant = Name(citation.target, next(packages, ""), is_call)
    return [anywhere] if meant == anywhere else [anywhere, meant]


def _evidence(name: Name, code: Codebase) -> str:
    if name.package:
        return f"`{name.word}` is no longer in `{code.stored(name.package)}`"
    if name.is_function:
        return f"`{name.word}` is no longer a function"
    return f"`{name.word}` is no longer in the code"
