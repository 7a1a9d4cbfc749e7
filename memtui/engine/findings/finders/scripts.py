"""Scripts and targets that the project's build files no longer define."""

import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from memtui.engine.findings.code import grounds
from memtui.engine.findings.code.codebase import Codebase, Suspect
from memtui.engine.findings.code.definitions import Definitions
from memtui.engine.findings.code.note import FileEdit, Note, cited_in
from memtui.engine.findings.code.scripts import MAIN_FILES, cited_script, is_build_file, scripts_in
from memtui.engine.findings.code.substitutes import NameSubstitutes
from memtui.engine.findings.finding import Finding
from memtui.engine.git.history import last_of
from memtui.engine.git.log import Commit, PathChange
from memtui.engine.markdown.citations import Citation

_SELECTOR = re.compile(
    r"""(?:\s(?:--filter|-F|--prefix|--cwd|--dir|-C|-{0,2}workspace)[ =]+|^npm\b.*\s-w )["']?([^\s"'`]+)"""
)
_EVERY_PACKAGE = re.compile(r"\s(?:-r|--recursive|--workspaces|-ws|-f)\b")
_END_OF_COMMAND = re.compile(r"[`;&|#]| -- |$")
_CHANGE_OF_FOLDER = re.compile(r"\bcd +([^\s;&|`)]+)")
_LINES_OF_A_RECIPE = 30
_SCRIPT_NAME = r"[\w.:/-]*\w"


class _Call(NamedTuple):
    #: In the form of `scripts_in`.
    script: str
    #: The package or folder that the command names, `*` for any, or nothing.
    selector: str

    @property
    def names(self) -> tuple[str, str, str]:
        """What the build files are searched for: it, a program of its name, and its package."""
        runner, _, name = self.script.partition(" ")
        return (
            self.script,
            f"dependency {name}" if runner == "npm" else "",
            f"package {self.selector}",
        )


def find(notes: list[Note], code: Codebase) -> Iterator[Finding]:
    calls = {}
    for note, citation in cited_in(notes, "command"):
        if script := cited_script(citation.target):
            calls[note, citation] = _Call(script, _selector(note, citation))
            note.grounds.update(
                grounds.defined("script", name) for name in calls[note, citation].names
            )
    wanted = {name for call in calls.values() for name in call.names}
    scripts = _Scripts(code, Definitions(code, wanted, is_build_file, scripts_in))
    doubtful = [cited for cited, call in calls.items() if scripts.may_be_lost(call)]
    lost = set()
    for suspect in code.date(doubtful):
        if finding := scripts.judge(suspect, calls[suspect.note, suspect.citation]):
            lost.add((suspect.note, suspect.citation))
            yield finding
        elif not scripts.defined.complete:
            code.doubt(suspect)
    for (note, citation), call in calls.items():
        if (note, citation) not in lost and scripts.files(call, code.history.now):
            note.confirmed.append(citation)


def shaken_by(edit: FileEdit) -> Iterator[str]:
    if is_build_file(edit.path):
        if edit.comes_or_goes:
            yield grounds.EVERYTHING  # the other build files may be run from another folder now
        yield from (grounds.defined("script", name) for name in edit.differing(scripts_in))


def _selector(note: Note, citation: Citation) -> str:
    lines = note.document.lines
    line = lines[citation.line]
    end = _END_OF_COMMAND.search(line, citation.end)
    command = line[citation.start : end.start() if end else None]
    if _EVERY_PACKAGE.search(command):
        return "*"
    if option := _SELECTOR.search(command):
        return option[1].removeprefix("./").rstrip("/")
    statement = note.document.statement_at(citation.line)
    first = max(statement.start, citation.line - _LINES_OF_A_RECIPE) if statement else citation.line
    above = lines[first : citation.line]
    folders = _CHANGE_OF_FOLDER.findall("\n".join([*above, line[: citation.start]]))
    return folders[-1].removeprefix("./").rstrip("/") if folders else ""


class _Scripts:
    def __init__(self, code: Codebase, defined: Definitions) -> None:
        self.code = code
        self.history = code.history
        self.defined = defined
        self.substitutes = NameSubstitutes(code.paths.renames, _SCRIPT_NAME)

    def files(self, call: _Call, commit: Commit) -> list[str]:
        """The files that define a script. `yarn tsc` also runs the program of a dependency."""
        script, dependency, _ = call.names
        return self.defined.files(script, commit) + self.defined.files(dependency, commit)

    def may_be_lost(self, call: _Call) -> bool:
        return bool(self._losses(call)) or not self.files(call, self.history.now)

    def judge(self, suspect: Suspect, call: _Call) -> Finding | None:
        losses = self._losses(call)
        for state in suspect.written.states(loss.commit for loss in losses):
            if self.files(call, state):
                package = self._package_meant(suspect.note, call, state)
                return (
                    self._finding(suspect, call, package) if self._is_gone(call, package) else None
                )
        return None

    def _losses(self, call: _Call) -> list[PathChange]:
        script, dependency, _ = call.names
        return self.defined.losses(script) + self.defined.losses(dependency)

    def _package_meant(self, note: Note, call: _Call, state: Commit) -> str | None:
        """The folder whose script a command ran when it was written. None if it may be any."""
        homes = (*self.code.place(note).packages, self.code.paths.root)
        if call.selector:
            named = [posixpath.dirname(file) for file in self.defined.files(call.names[2], state)]
            below = [posixpath.normpath(posixpath.join(home, call.selector)) for home in homes]
            homes = (*below, *named)
        owners = {self._owner(file, state) for file in self.defined.files(call.script, state)}
        return next((home for home in homes if home in owners), None)

    def _owner(self, file: str, commit: Commit) -> str:
        """The folder from which a build file's scripts are run."""
        folder = posixpath.dirname(file)
        while folder and folder != self.code.paths.root:
            if any(self.history.blob(f"{folder}/{name}", commit) for name in MAIN_FILES):
                break
            folder = posixpath.dirname(folder)
        return folder

    def _is_gone(self, call: _Call, package: str | None) -> bool:
        now = self.history.now
        if package is None or self.defined.files(call.names[1], now):
            return not self.files(call, now)
        homes = {package, *map(posixpath.dirname, self.defined.files(call.names[2], now))}
        if package and not self.history.has(package, now):
            homes.add(self.code.paths.renames.of_folder(package).to or package)
        return not any(self._owner(file, now) in homes for file in self.files(call, now))

    def _finding(self, suspect: Suspect, call: _Call, package: str | None) -> Finding | None:
        note, citation, _ = suspect
        losses = self._losses(call)
        evidence = f"`{citation.text}` is no longer defined"
        cause = f"command:{call.script}"
        if package is not None and self.files(call, self.history.now):
            own = [
                loss for loss in losses if self._owner(loss.path, loss.commit.parents[0]) == package
            ]
            losses = own or losses
            evidence += (
                f" in `{self.code.stored(package)}`"
                if package != self.code.paths.root
                else " at the root"
            )
        removal = last_of(losses)
        if removal is None or self.history.is_in_submodule(removal.path):
            return None
        name = call.script.partition(" ")[2]
        new = self.substitutes.of(name, losses, note)
        replacement = (
            citation.text.removesuffix(name) + new if new and citation.text.endswith(name) else None
        )
        return note.finding(
            citation,
            "command",
            evidence,
            cause=cause,
            commit=removal.commit,
            replacement=replacement,
        )
