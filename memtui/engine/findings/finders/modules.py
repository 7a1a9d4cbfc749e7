"""Modules that a note cites as the code imports them: `shop.billing.invoice`, or `@/lib/api`."""

import posixpath
import re
from collections.abc import Iterator

from memtui.engine.findings.code import grounds
from memtui.engine.findings.code.codebase import Codebase
from memtui.engine.findings.code.fates import finding_for
from memtui.engine.findings.code.note import Note, cited_in
from memtui.engine.findings.code.paths import NOT_OUR_CODE, Fate, Meaning, Paths
from memtui.engine.findings.finding import Finding
from memtui.engine.git.log import Commit
from memtui.engine.markdown.citations import Citation

_DOTTED_ENDINGS = (".py", "/__init__.py", ".pyx", ".java", ".kt", ".scala")
_SCRIPT_EXTENSIONS = (".ts", ".tsx", ".js", ".jsx", ".mjs", ".mts", ".vue", ".svelte")
_SLASHED_ENDINGS = (
    *_SCRIPT_EXTENSIONS,
    *(f"/index{extension}" for extension in _SCRIPT_EXTENSIONS),
)
# An alias, or a path from a file that the note does not name.
_OPENING = re.compile(r"[@~]/|(?:\.\.?/)+")
_IMPORTS_NEXT = re.compile(r"(?:\bfrom|\bimport|-m) +\Z")


def find(notes: list[Note], code: Codebase) -> Iterator[Finding]:
    modules = _Modules(code.paths)
    missing = []
    confirmed = {note: set(note.confirmed) for note in notes}
    for note, citation in (*cited_in(notes, "module"), *cited_in(notes, "path")):
        if citation.kind == "path" and citation in confirmed[note]:
            continue
        note.grounds.update(map(grounds.path, _stems(citation)))
        module = modules.named_by(citation, note.document.lines[citation.line])
        if module and modules.is_missing(module):
            missing.append((note, module))
            note.grounds.update(modules.grounds_of(module))
        elif module:
            note.confirmed.append(module)
    for note, module, written in code.date(missing):
        for state in written.states(modules.removals(module)):
            if fate := modules.fate(module, state):
                fate = fate._replace(sure=fate.sure and written.is_certain(state))
                yield finding_for(note, module, fate, _spelling(module, fate), code)
                break


class _Modules:
    """Finds the files of modules. A module's `target` is the end of its path, with no extension."""

    def __init__(self, paths: Paths) -> None:
        self.paths = paths

    def named_by(self, citation: Citation, line: str) -> Citation | None:
        """The part of a citation that names a module which the project has ever had."""
        if citation.kind == "path":
            stem = citation.text.removeprefix(_opening(citation))
            is_plain_path = stem == citation.text and self._ending_with(stem)
            if (
                is_plain_path
                or citation.setting in ("link", "tree")
                or not re.search(r"/[\w-]+\Z", stem)
            ):
                return None
            module = citation._replace(kind="module", target=stem)
            return module if self._files(module) else None
        parts = citation.text.split(".")
        # Outside an import, `app.config` is as likely an attribute.
        fewest = 2 if _IMPORTS_NEXT.search(line, 0, citation.start) else 3
        for count in range(len(parts), fewest - 1, -1):
            text = ".".join(parts[:count])
            module = citation._replace(
                text=text, target="/".join(parts[:count]), end=citation.start + len(text)
            )
            if self._files(module):
                return module
        return None

    def is_missing(self, module: Citation) -> bool:
        endings = (module.target + ending for ending in ("", *_endings(module)))
        return not any(
            self.paths.exists(path) for ending in endings for path in self._ending_with(ending)
        )

    def grounds_of(self, module: Citation) -> Iterator[str]:
        for file in self._files(module):
            yield from self.paths.grounds_of_fate(file.path)
            yield from self.paths.grounds_of_fate(posixpath.join(file.base, module.target))

    def removals(self, module: Citation) -> Iterator[Commit]:
        for file in self._files(module):
            if removal := self.paths.history.removal(file.path):
                yield removal.commit

    def fate(self, module: Citation, written: Commit) -> Fate | None:
        """What has become of a module.

        None unless it meant exactly one file when it was written.
        """
        meant = [file for file in self._files(module) if self.paths.history.has(file.path, written)]
        if len(meant) != 1:
            return None
        [file] = meant
        if self.paths.history.has(posixpath.join(file.base, "__init__.py"), written):
            return None  # `logging.config` is not `shop/logging/config.py`
        # A package's own file is often empty, so git cannot follow it. Its folder says where it
        # went.
        folder = posixpath.join(file.base, module.target)
        if file.path.startswith(f"{folder}/"):
            file = file._replace(path=folder)
        return self.paths.fate_of(file, written)

    def _files(self, module: Citation) -> list[Meaning]:
        files = []
        for ending in (module.target + ending for ending in _endings(module)):
            files += [
                Meaning(path, path.removesuffix(ending).rstrip("/"))
                for path in self._ending_with(ending)
            ]
        # `api/users` may be a route, and `next/link` a package.
        if "/" in module.text and not _opening(module):
            return [file for file in files if file.base == self.paths.root]
        return [file for file in files if not NOT_OUR_CODE.search(file.path)]

    def _ending_with(self, ending: str) -> list[str]:
        paths = list(self.paths.ending_with(ending))
        if not self.paths.root and self.paths.has_ever_had(ending):
            paths.append(ending)
        return paths


def _spelling(module: Citation, fate: Fate) -> str | None:
    """A moved module's new name. None unless it is still a module below the same folder."""
    inside = f"{fate.was.base}/".lstrip("/")
    ending = max(
        (ending for ending in _endings(module) if fate.moved_to.endswith(ending)),
        key=len,
        default="",
    )
    is_file = fate.was.path != inside + module.target
    if not fate.moved_to or not fate.moved_to.startswith(inside) or (is_file and not ending):
        return None
    stem = fate.moved_to.removeprefix(inside).removesuffix(ending)
    if "/" in module.text:
        return _opening(module) + stem if re.fullmatch(r"[\w./-]+", stem) else None
    # A new top package may be a folder such as `src`, which is no part of the name.
    has_same_top = stem.partition("/")[0] == module.target.partition("/")[0]
    return (
        stem.replace("/", ".")
        if has_same_top and all(map(str.isidentifier, stem.split("/")))
        else None
    )


def _stems(citation: Citation) -> list[str]:
    """The endings of paths, without an extension, that a citation may name as a module."""
    if citation.kind == "path":
        return [citation.text.removeprefix(_opening(citation))]
    parts = citation.text.split(".")
    return ["/".join(parts[:count]) for count in range(2, len(parts) + 1)]


def _endings(module: Citation) -> tuple[str, ...]:
    return _SLASHED_ENDINGS if "/" in module.text else _DOTTED_ENDINGS


def _opening(citation: Citation) -> str:
    match = _OPENING.match(citation.text)
    return match[0] if match else ""
