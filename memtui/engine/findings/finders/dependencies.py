"""Find a dependency or tool that the project has dropped since it was written of."""

import re
from collections.abc import Iterable, Iterator

from memtui.engine.findings.code import grounds
from memtui.engine.findings.code.codebase import Codebase, Suspect
from memtui.engine.findings.code.manifest_formats import Declaration, is_manifest
from memtui.engine.findings.code.manifests import Manifests, declared_in_any, words
from memtui.engine.findings.code.note import FileEdit, Note, words_at
from memtui.engine.findings.code.scripts import is_build_file
from memtui.engine.findings.finding import Finding
from memtui.engine.git.history import last_of
from memtui.engine.git.log import PathChange
from memtui.engine.markdown.citations import Citation
from memtui.engine.markdown.statements import Statement, split_sentences

_TO_PARTS = bytes(byte if bytes([byte]).isalnum() else ord(" ") for byte in range(256))
_WORKFLOW = re.compile(
    r"(?:^|/)(?:\.github/workflows/[^/]+|\.gitlab-ci\.yml|tox\.ini|noxfile\.py)$"
)
_COMMENT = re.compile(r"(?<!\S)(?:#|//).*|<!--.*")
_USING = re.compile(r"\b(?:with|uses?|using|via|run|runs|exec|import)[ :]+$", re.IGNORECASE)
# As in a list of the stack: "- Tests: Jest", "| Jobs | Celery |" or "- Jest for tests".
_ENTRY_BEFORE = re.compile(r"(?:^\s*[-*+]|[:|—–]\**| -) +$")
_ENTRY_AFTER = re.compile(r"\.?\s*$|[,;:]| +(?:[|(+/—–-]|v?\d|(?:for|with)\b)")
# Such a package is the main one of what a note calls by the first part: RSpec, Flyway, Prisma.
_MAIN_PACKAGE = re.compile(
    r"@?([\w-]+?)[-_./](?:core|client|cli|test|bom|rails|aspnetcore|(?:maven|gradle)-plugin)"
)
_IN_A_SENTENCE = re.compile(r"\b[a-z]+,? $")
_LISTED_BEFORE = re.compile(r"([\w-]{1,60})(?:,| [+&/]|,? and|,? or) $")
_LISTED_AFTER = re.compile(r"^(?:,| [+&/]|,? and|,? or) ([\w-]+)")
# A rule against something is true without it, and so is a comparison, or a way to fetch it.
_AGAINST = re.compile(
    r"\b(?:not|no|never|don't|avoid|instead|without|rather|unlike|vs"
    r"|npx|uvx|replac\w+|remov\w+|drop(?:s|ped|ping)?|legacy"
    r"|migrat(?:e[ds]?|ing|ions? (?:from|to|off|away)))\b",
    re.IGNORECASE,
)
_FETCHING = re.compile(r"\b(?:npx|bunx|uvx|dlx|pipx run|install)(?: -[\w-]+)*\Z")
_PARTS_OF_ANY_PROJECT = {"api", "app", "auth", "common", "http", "rest", "sdk", "test", "web"}
_MIN_NAME = 3
_SAME_DEPENDENCIES = "same dependencies"
_NEW_TRACE = "new trace"
_LOST_TRACE = "lost trace"


def find(notes: list[Note], code: Codebase) -> Iterator[Finding]:
    in_use = _names(one for _, one in code.manifests.now)
    dropped = _dropped(code.manifests, in_use)
    present = _words_in_use(code.manifests) if dropped else set()
    removals = {
        name: changes for name, changes in dropped.items() if _has_no_trace(name, in_use, present)
    }
    parts = {name: _parts(name) for name in dropped}
    cited = []
    for note in notes if dropped else ():
        lowered = note.document.text.lower()
        its_parts = _parts(lowered)
        mentioned = [name for name in dropped if parts[name] <= its_parts and name in lowered]
        for name in mentioned:
            note.grounds.add(_SAME_DEPENDENCIES)
            what = _NEW_TRACE if name in removals else _LOST_TRACE
            note.grounds.update(grounds.defined(what, word) for word in words(name))
        gone = [
            name for name in mentioned if name in removals and not _is_run_on_demand(lowered, name)
        ]
        cited += [(note, citation) for citation in _cited(note, gone, in_use)]
    for suspect in code.date(cited):
        if finding := _judge(
            code.manifests, suspect, removals[suspect.citation.text.lower()], in_use
        ):
            yield finding


def shaken_by(edit: FileEdit) -> Iterator[str]:
    old, new = (_traces_in(edit.path, data) for data in (edit.old, edit.new))
    yield from (grounds.defined(_NEW_TRACE, word) for word in new - old)
    yield from (grounds.defined(_LOST_TRACE, word) for word in old - new)
    before, after = (
        _names(declared_in_any(edit.path, data or b"")) for data in (edit.old, edit.new)
    )
    if before - after:
        yield grounds.EVERYTHING  # any note may mention it
    elif after - before:
        yield _SAME_DEPENDENCIES


def _traces_in(path: str, data: bytes | None) -> set[str]:
    if data is None:
        return set()
    is_read = is_manifest(path) or _shows_tools(path)
    return words(path) | (_words_in_file(path, data) if is_read else set())


def _parts(text: str) -> set[bytes]:
    """Its runs of letters and digits. These rule most names out far sooner than a search."""
    return set(text.encode(errors="replace").translate(_TO_PARTS).split())


def _cited(note: Note, names: list[str], in_use: set[str]) -> Iterator[Citation]:
    """Each place where a note says that the project uses one of these."""
    if not names:
        return
    choices = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    pattern = re.compile(rf"(?<![\w@./-])(?:{choices})(?![\w-]|\.\w)", re.IGNORECASE | re.ASCII)
    for statement, number, line in note.lines_with(pattern):
        for match in pattern.finditer(line):
            citation = words_at(number, line, match.span())
            is_used = _is_a_name(statement, line, citation, in_use) and not _is_ruled_out(
                statement, line, citation
            )
            if is_used and note.tense.speaks_of_today(citation):
                yield citation


def _is_run_on_demand(text: str, name: str) -> bool:
    """Whether a note tells how to get a tool, which then needs no manifest."""
    places = (match.start() for match in re.finditer(rf" {re.escape(name)}(?![\w-])", text))
    return any(_FETCHING.search(text, max(0, place - 200), place) for place in places)


def _dropped(manifests: Manifests, in_use: set[str]) -> dict[str, list[PathChange]]:
    """The changes that removed each dependency which is declared no more, by its name in a note."""
    dropped: dict[str, list[PathChange]] = {}
    for change, lines in manifests.line_changes.items():
        if not lines.loses_word:
            continue
        before, after = map(_names, manifests.sides(change))
        packages = _dependencies(manifests.sides(change)[0])
        for name in before - after - in_use:
            if name not in packages and any(name in other for other in in_use):
                continue  # Sass lives on when `dartsass-rails` replaces `sass-rails`
            if len(name) >= _MIN_NAME:
                dropped.setdefault(name, []).append(change)
    return dropped


def _has_no_trace(name: str, in_use: set[str], present: set[str]) -> bool:
    has_relative = any(other.startswith(f"{name}-") for other in in_use)  # `tree-sitter-bash`
    return not has_relative and not words(name) <= present


def _words_in_use(manifests: Manifests) -> set[str]:
    """The words in the manifests, build files and workflows, and in the names of all files.

    A tool may be run without being declared, and a note may mean a file by its name. Comments are
    left out, since they often recall what was replaced.
    """
    files = manifests.history.files
    paths = {*filter(_shows_tools, files), *(files.keys() & manifests.paths)}
    parsed = manifests.memo.parsed(_words_in_file, [(path, files[path]) for path in paths])
    return words("\n".join(files)).union(*parsed.values())


def _shows_tools(path: str) -> bool:
    return is_build_file(path) or bool(_WORKFLOW.search(path))


def _words_in_file(_path: str, data: bytes) -> set[str]:
    text = data.replace(b"\0", b"").decode(errors="replace")  # it may be in UTF-16
    return words(_COMMENT.sub("", text))


def _dependencies(declarations: Iterable[Declaration]) -> set[str]:
    return {_called(one).lower() for one in declarations if one.role == "dependency"}


def _names(declarations: Iterable[Declaration]) -> set[str]:
    """The dependencies, and the products whose main packages they are."""
    packages = _dependencies(declarations)
    products = {match[1] for match in map(_MAIN_PACKAGE.fullmatch, packages) if match}
    return packages | (products - _PARTS_OF_ANY_PROJECT)


def _called(dependency: Declaration) -> str:
    """What a note calls a dependency: Go's and Maven's go by their last part."""
    name = dependency.name
    if name.startswith("@"):
        return name
    return re.split("[/:]", re.sub(r"/v\d+$", "", name))[-1]


def _is_a_name(statement: Statement, line: str, citation: Citation, in_use: set[str]) -> bool:
    """Whether the word means the package.

    Many are named by ordinary words, such as `black` and `requests`.
    """
    before, after = line[: citation.start], line[citation.end :]
    if not citation.text.isalpha():
        return True
    if statement.kind == "code":
        return not before.strip(" \t$") or bool(_USING.search(before))
    if before.endswith(("`", "**")) and after.startswith(("`", "**", " -", " .")):
        return True
    is_entry = _ENTRY_BEFORE.search(before) and _ENTRY_AFTER.match(after)
    if citation.text[0].isupper() and (is_entry or _IN_A_SENTENCE.search(before)):
        return True
    opens_a_command = before.endswith("`") and before.count("`") % 2 and after.startswith(" ")
    if opens_a_command or before.endswith(("python -m ", "python3 -m ", "dotnet ")):
        return True
    neighbours = (*_LISTED_BEFORE.findall(before), *_LISTED_AFTER.findall(after))
    is_listed_with_another = any(word.lower() in in_use for word in neighbours)
    return is_listed_with_another or bool(_USING.search(before))


def _is_ruled_out(statement: Statement, line: str, citation: Citation) -> bool:
    sentences = [line] if statement.kind == "code" else split_sentences(statement.content)
    return any(citation.text in sentence and _AGAINST.search(sentence) for sentence in sentences)


def _judge(
    manifests: Manifests, suspect: Suspect, removals: list[PathChange], in_use: set[str]
) -> Finding | None:
    note, citation, written = suspect
    name = citation.text.lower()
    states = written.states(removal.commit for removal in removals)
    then = _names(one for state in states for _, one in manifests.at(state))
    removal = last_of(removals)
    if removal is None or name not in then:
        return None
    return note.finding(
        citation,
        "dependency",
        f"`{citation.text}` is no longer a dependency in `{removal.path}`",
        cause=f"dependency:{name}",
        commit=removal.commit,
        replacement=_successor(manifests, removal, in_use),
    )


def _successor(manifests: Manifests, removal: PathChange, in_use: set[str]) -> str | None:
    """The dependency that a change put in the place of the only one that it removed."""
    before, after = manifests.sides(removal)
    added = _dependencies(after) - _dependencies(before)
    if (
        len(added) != 1
        or len(_dependencies(before) - _dependencies(after)) != 1
        or not added <= in_use
    ):
        return None
    return next(_called(one) for one in after if _called(one).lower() in added)
