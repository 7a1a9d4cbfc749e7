"""Test evidence against the project's code, as it is on the disk."""

import os
import posixpath
import re
from collections.abc import Iterable
from functools import cached_property

from memtui.engine.base.errors import InvalidInput, UnreadableFile
from memtui.engine.base.formatting import shortened
from memtui.engine.base.paths import is_absolute, join_path, normal_path, real_path
from memtui.engine.base.text_files import decode, read_bytes
from memtui.engine.findings.verdicts.verdict import MAX_QUOTE, Proof
from memtui.engine.git.repository import Repository, find_repository
from memtui.engine.git.runner import run_git, split_nul
from memtui.engine.sources.globs import MARKDOWN
from memtui.engine.sources.other_programs import is_loaded_by_agents
from memtui.engine.sources.source import is_local
from memtui.engine.storage.catalog import Catalog

#: A larger file is data rather than code.
MAX_FILE_BYTES = 5_000_000

# Any file has a shorter run of characters, so that proves nothing unless it is a whole line.
_MIN_QUOTE = 3
_MAX_SHOWN = 80
_TWO_LETTERS = re.compile(r"\w\w", re.ASCII)
# `./src`, `src/pool/` and `src/pool.py`, but not `application/json` or `/api/users.json`.
_PATH = re.compile(r"(?:\.\.?|~)/.*|[^\s/:]+/(?:[^\s:]*(?:/|\.[A-Za-z]\w*))?")


class Code:
    """The project's tracked files that are not notes, at one moment. Paths are from its root."""

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self.root = catalog.store.project.root
        self._texts: dict[str, str] = {}

    @cached_property
    def repository(self) -> Repository:
        repository = find_repository(self.root)
        if repository is None:
            raise InvalidInput(
                f"An audit reads the files that git tracks, and {self.root} has none."
            )
        return repository

    @cached_property
    def files(self) -> frozenset[str]:
        notes: set[str] = {file.path for file in self.catalog.files()}
        notes.update(self.catalog.warnings())  # those that could not be read
        project = self.catalog.store.project
        for link in self.catalog.memories(self.catalog.symlinks()):
            notes.add(project.relative(real_path(project.absolute(link.path))))
        others = self._tracked - notes
        return frozenset(
            path for path in others if not (is_loaded_by_agents(path) or is_local(path))
        )

    def faults(self, evidence: Iterable[Proof]) -> dict[Proof, str]:
        """What is wrong with each piece that does not hold."""
        proofs = dict.fromkeys(evidence)
        words = {one.text for one in proofs if not (one.path or _PATH.fullmatch(one.text))}
        holders = self._files_with(words)
        faults = {}
        for proof in proofs:
            if proof.path:
                fault = self._fault_of_quotation(proof)
            else:
                fault = self._fault_of_absence(proof.text, holders.get(proof.text, ""))
            if fault:
                faults[proof] = fault
        return faults

    def in_whole_words(self, proof: Proof) -> Proof:
        """A quotation that starts or ends within a word, with the rest of that word."""
        path = self._file_named(proof.path)
        text = self._text_of(path) if path else ""
        quote = " ".join(proof.text.split())
        start = text.find(quote)
        if start < 0 or len(quote) < _MIN_QUOTE or _has_words(text, quote):
            return proof
        end = start + len(quote)
        while _is_within_word(text, start):
            start -= 1
        while _is_within_word(text, end):
            end += 1
        return Proof(proof.path, text[start:end]) if end - start <= MAX_QUOTE else proof

    def is_own_file(self, path: str) -> bool:
        """Whether it is a file, and no link lies on the way to it."""
        file = join_path(self.root, path)
        return os.path.isfile(file) and real_path(file) == normal_path(file)

    def _file_named(self, name: str) -> str:
        """The file of code that a name stands for, or that it links to. Empty if there is none."""
        path = posixpath.normpath(name)
        if path in self.files:
            path = self.catalog.store.project.relative(real_path(self.root / path))
        return path if path in self.files and self.is_own_file(path) else ""

    def _fault_of_quotation(self, proof: Proof) -> str:
        path = self._file_named(proof.path)
        if not path and posixpath.normpath(proof.path) in self._tracked:
            return f"{_shown(proof.path)} is a note or a link, and so is no evidence."
        if not path:
            return f"{_shown(proof.path)} is no file that git tracks in this project."
        if path.lower().endswith(MARKDOWN):
            return f"{_shown(path)} is prose, which may be out of date too. Quote the code."
        text = self._text_of(path)
        quote = " ".join(proof.text.split())
        if not _has_words(text, quote):
            return f"{_shown(path)} does not have the quotation {_shown(quote)}."
        if len(quote) < _MIN_QUOTE and quote != text:
            return f"The quotation {_shown(quote)} is too short to show anything."
        return ""

    def _fault_of_absence(self, name: str, holder: str) -> str:
        path = posixpath.normpath(name)
        if name.startswith(("../", "~/")) or path.startswith("../"):
            return f"{_shown(name)} is outside the project."
        if is_absolute(name) and os.path.lexists(name):
            return f"{_shown(name)} is not absent."
        is_tracked_below = not name.startswith("./") and f"/{path}/" in self._listing
        if is_tracked_below or os.path.lexists(f"{self.root}/{path}"):
            return f"{_shown(name)} is not absent: the project has that path."
        return f"{_shown(name)} is not absent: {_shown(holder)} has it." if holder else ""

    def _files_with(self, words: set[str]) -> dict[str, str]:
        """For each word that the code has, a file with it. Prose may name what is long gone."""
        if not words:
            return {}
        patterns = "\n".join(words).encode()
        options = ("-l", "-z", "-I", "-F", "-f", "-")
        listed = run_git(
            self.repository, "grep", *options, paths=[self._top], stdin=patterns, ok=(0, 1)
        )
        holders: dict[str, str] = {}
        for path in sorted(self._from_root(listed) & self.files):
            if path.lower().endswith(MARKDOWN) or not self.is_own_file(path):
                continue
            text = self._text_of(path)
            for word in words - holders.keys():
                if _has_words(text, " ".join(word.split())):
                    holders[word] = path
        return holders

    def _text_of(self, path: str) -> str:
        """A file's text, with one space for any white space. Empty for what is not text."""
        if path not in self._texts:
            try:
                text = decode(read_bytes(self.root / path, MAX_FILE_BYTES)).text
            except UnreadableFile:
                text = ""
            self._texts[path] = " ".join(text.split())
        return self._texts[path]

    @cached_property
    def _tracked(self) -> set[str]:
        return self._from_root(run_git(self.repository, "ls-files", "-z", paths=[self._top]))

    @cached_property
    def _listing(self) -> str:
        """The tracked paths that are still there, with a slash around every part of each."""
        present = (path for path in self._tracked if os.path.lexists(f"{self.root}/{path}"))
        return "\n".join(f"/{path}/" for path in present)

    @cached_property
    def _top(self) -> str:
        """Git's name for the project's root."""
        return self.repository.relative(self.root)

    def _from_root(self, output: bytes) -> set[str]:
        return {path.removeprefix(f"{self._top}/") for path in split_nul(output)}


def _has_words(text: str, words: str) -> bool:
    """Whether they are there, and cut no name or number in two: `size = 80` lacks `size = 8`."""
    start = text.find(words)
    while start >= 0:
        if not (_is_within_word(text, start) or _is_within_word(text, start + len(words))):
            return True
        start = text.find(words, start + 1)
    return False


def _is_within_word(text: str, position: int) -> bool:
    return position > 0 and _TWO_LETTERS.match(text, position - 1) is not None


def _shown(text: str) -> str:
    return repr(shortened(text, _MAX_SHOWN))
