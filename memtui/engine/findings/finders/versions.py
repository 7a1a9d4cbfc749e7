"""Find a version that the manifests gave when it was written, and give no longer."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from string import ascii_lowercase
from typing import NamedTuple

from memtui.engine.findings.code import grounds
from memtui.engine.findings.code.codebase import Codebase, Suspect
from memtui.engine.findings.code.manifest_formats import Declaration
from memtui.engine.findings.code.manifests import (
    Declared,
    Manifests,
    declared_in_any,
    plain_name,
    short_names,
)
from memtui.engine.findings.code.note import FileEdit, Note, words_at
from memtui.engine.findings.finding import Finding
from memtui.engine.git.history import last_of
from memtui.engine.git.log import PathChange
from memtui.engine.markdown.citations import Citation

_NUMBERS = r"\d{1,4}(?:\.\d{1,4}){0,3}"
_VERSION = re.compile(
    r"(?<![\w.,/#$-])(?:v|net|go)?"  # `net8.0` and `go1.22` have no gap
    rf"({_NUMBERS})(?:\.x)?(?![\w%/]|[.,:-]\d|-[a-z])"
)
# Far quicker to look for. The number that opens a list item is none.
_NUMBER_IN_LINE = re.compile(r"\d(?<!^.)")
# What may stand between a name and its version, read backwards from the version.
_GAP = re.compile(
    r"(?:[\s:|=@*_`\"'()^~>≥·—–\]]|\b(?:noisrev|si|deriuqer|tnerruc|muminim)\b)*", re.IGNORECASE
)
_VERSION_FIELD = re.compile(r"version\W*(?:[:|=]|\bis\b)", re.IGNORECASE)
_WORD = re.compile(r"[\w@./#+-]+")
_MINIMUM = re.compile(r"\+|[*`]* (?:or|and) (?:later|newer|higher|above|up)")
_REQUIREMENT = re.compile(rf"(?:^|[,| ])[\^~=>v\[ ]*({_NUMBERS})")
# Such a sentence says what happened at a version, which stays true.
_STORY = re.compile(
    r"""\b(?:since|until|before|after|prior|from|as\ of|(?<!written\ )(?<!built\ )in)\W+(?:\S+\W+){1,2}$
    | (?:\bnot|n't|\bnever)\W+(?:\S+\W+){1,3}$
    | \b(?:upgrad|downgrad|bump|migrat(?!ions)|introduc|releas|deprecat
        |verif|tested|observ|measur|reproduc)""",
    re.IGNORECASE | re.VERBOSE,
)
# So does one that goes on to another version, or says how this one behaves.
_STORY_AFTER = re.compile(
    r"""[+`* ]*(?:(?:→|->|=>|to)\ *[`*v^]*\d
    | (?:can|cannot|could|does|did|has|had|was|will|may|adds|drops|removes|breaks|fails|lacks|emits
        |introduces|changes|supports|requires|needs|ships|rejects|treats)(?:n't)?\b)""",
    re.VERBOSE,
)
# Many a note or skill has such a version of its own.
_FIRST_VERSION = re.compile(r"\d+(?:\.\d+)?|\d+\.0\.0|0\.1\.0|0\.0\.1")
# What manifests call these. It holds one way only: `Serilog.AspNetCore` has a version of its own.
_DECLARED_AS = {"aspnetcore": "dotnet", "netcore": "dotnet", "efcore": "entityframeworkcore"}
_LOOK_BACK = 80

_Numbers = tuple[int, ...]


class _VersionClaim(NamedTuple):
    """What a note says: that something with one of these plain names has this version."""

    names: frozenset[str]
    numbers: _Numbers
    #: It says "or later".
    is_minimum: bool
    #: It says "version:", as a claim about the project's own must: `kiln 1.2` is mostly history.
    says_version: bool
    #: It is about the manifests in this folder, which ends in a slash. Empty for all.
    folder: str = ""

    def is_about(self, declaration: Declaration) -> bool:
        if declaration.role == "package":
            return self.says_version and not self.names.isdisjoint(
                {"", *short_names(declaration.name)}
            )
        return not self.names.isdisjoint(short_names(declaration.name))

    def is_given_by(self, declaration: Declaration) -> bool:
        length = len(self.numbers)
        padded = ((*numbers, 0, 0, 0)[:length] for numbers in _versions(declaration))
        return self.is_about(declaration) and self.numbers in padded


def find(notes: list[Note], code: Codebase) -> Iterator[Finding]:
    by_name = _by_name(code.manifests.now)
    outdated = {}
    for note in notes:
        for citation, claim in _claims(note):
            note.grounds.update(grounds.defined("version", name) for name in claim.names)
            named = [
                one
                for name in claim.names
                for one in by_name.get(name, ())
                if claim.is_about(one.declaration)
            ]
            claim = claim._replace(folder=_own_folder(code.git_path(note.memory.path), named))
            own = [declaration for path, declaration in named if path.startswith(claim.folder)]
            if any(map(claim.is_given_by, own)):
                note.confirmed.append(citation)
            elif (
                own
                and note.tense.speaks_of_today(citation)
                and (losses := _losses(code.manifests, claim))
            ):
                outdated[note, citation] = (claim, losses)
    for suspect in code.date(outdated):
        if finding := _judge(code.manifests, suspect, *outdated[suspect.note, suspect.citation]):
            yield finding


def shaken_by(edit: FileEdit) -> Iterator[str]:
    changed = [Declared(edit.path, declaration) for declaration in edit.differing(declared_in_any)]
    yield from (grounds.defined("version", name) for name in _by_name(changed))


def _by_name(declared: list[Declared]) -> dict[str, list[Declared]]:
    """The declarations that give a version, by each plain name. The empty name is the project's."""
    by_name: dict[str, list[Declared]] = defaultdict(list)
    for one in declared:
        if _versions(one.declaration):
            for name in short_names(one.declaration.name):
                by_name[name].append(one)
            if one.declaration.role == "package":
                by_name[""].append(one)
    return by_name


def _claims(note: Note) -> Iterator[tuple[Citation, _VersionClaim]]:
    for _, number, line in note.lines_with(_NUMBER_IN_LINE):
        for match in _VERSION.finditer(line):
            before = line[max(0, match.start() - _LOOK_BACK) : match.start()]
            if match[0].startswith(("net", "go")):
                before += line[match.start() : match.start(1)] + " "
            gap = _GAP.match(before[::-1])
            assert gap is not None
            label = before[: len(before) - gap.end()]
            says_version = bool(_VERSION_FIELD.search(before, len(label)))
            words = _WORD.findall(label.lstrip(" -*+#"))[-3:]
            is_named = bool(words) and label.endswith(words[-1])
            if not (is_named or (says_version and not words)):
                continue
            if not words and _FIRST_VERSION.fullmatch(match[1]):
                continue
            if _STORY.search(before) or _STORY_AFTER.match(line, match.end()):
                continue
            names = frozenset(
                plain_name("".join(words[start:])) for start in range(len(words) or 1)
            )
            names |= {_DECLARED_AS[name] for name in names & _DECLARED_AS.keys()}
            if line[match.end() :].lower().startswith(" edition"):
                names = frozenset(["edition"])
            is_minimum = bool(_MINIMUM.match(line, match.end()) or re.search("[>≥]", gap[0]))
            claim = _VersionClaim(names, _numbers(match[1]), is_minimum, says_version)
            yield words_at(number, line, match.span()), claim


def _own_folder(note_path: str, named: list[Declared]) -> str:
    """The innermost folder around a note whose manifests have the name. Empty for the top."""
    folders = (posixpath.dirname(one.path) + "/" for one in named)
    return max((folder for folder in folders if note_path.startswith(folder)), key=len, default="")


def _losses(manifests: Manifests, claim: _VersionClaim) -> list[PathChange]:
    """The changes after which a manifest no longer gave the claimed version."""
    written = _text(claim.numbers).removesuffix(".0").removesuffix(".0")
    losses = []
    for change, lines in manifests.line_changes.items():
        if change.path.startswith(claim.folder) and written in lines.removed:
            before, after = manifests.sides(change)
            if any(map(claim.is_given_by, before)) and not any(map(claim.is_given_by, after)):
                losses.append(change)
    return losses


def _judge(
    manifests: Manifests, suspect: Suspect, claim: _VersionClaim, losses: list[PathChange]
) -> Finding | None:
    note, citation, written = suspect
    states = written.states(loss.commit for loss in losses)
    then = (
        one for state in states for one in manifests.at(state) if one.path.startswith(claim.folder)
    )
    loss = last_of(losses)
    if loss is None or not any(claim.is_given_by(one.declaration) for one in then):
        return None
    was = next(filter(claim.is_given_by, manifests.sides(loss)[0]))
    successors = [one for one in manifests.now if _is_version_of(one.declaration, was)]
    if not successors:
        return None
    path, now = min(
        successors, key=lambda one: (one.path != loss.path, not one.path.startswith(claim.folder))
    )
    numbers = _versions(now)[0][: len(claim.numbers)]
    # "React 18+" stays true in React 19, and "Go 1.21+" does not once `go.mod` asks for more.
    is_floor = now.role == "toolchain" or now.requirement.startswith(">")
    if claim.numbers[: len(numbers)] == numbers or (claim.is_minimum and not is_floor):
        return None
    version = _text(numbers)
    if any(match[1] == version for match in _VERSION.finditer(note.document.lines[citation.line])):
        return None  # the line compares the two
    name = now.name.rpartition(":")[2] or "the project"
    number_alone = _without_marks(note, citation)
    evidence = f"`{path}` now gives {name} {version}, not {number_alone.text}"
    return note.finding(
        number_alone,
        "version",
        evidence,
        cause=f"version:{name}",
        commit=loss.commit,
        replacement=version,
    )


def _is_version_of(now: Declaration, was: Declaration) -> bool:
    """Whether it gives a version of the same thing. A Go module's name ends in its major one."""
    names = {re.sub(r"/v\d+$", "", one.name) for one in (now, was)}
    return len(names) == 1 and bool(_versions(now))


def _without_marks(note: Note, citation: Citation) -> Citation:
    """The part of `v2.20.x` that a new version replaces."""
    start = citation.end - len(citation.text.lstrip(ascii_lowercase))
    end = citation.start + len(citation.text.removesuffix(".x"))
    return words_at(citation.line, note.document.lines[citation.line], (start, end))


def _versions(declaration: Declaration) -> list[_Numbers]:
    """The versions that a requirement names, without its upper bounds and exclusions."""
    requirement = re.sub(r"(?:<=?|!=)\s*[\d.*]+", "", declaration.requirement)
    return [_numbers(version) for version in _REQUIREMENT.findall(requirement)]


def _numbers(version: str) -> _Numbers:
    return tuple(map(int, version.split(".")))


def _text(numbers: _Numbers) -> str:
    return ".".join(map(str, numbers))
