"""One memory's text, as an agent may see it."""

import re
from collections.abc import Collection
from functools import cached_property
from typing import TYPE_CHECKING

from memtui.engine.base.credentials import mask_credentials, mask_pieces, secrets_in
from memtui.engine.base.memory import Memory
from memtui.engine.base.text_files import split_lines
from memtui.engine.base.words import words_of
from memtui.engine.recalling.screening import REDACTED, instructing_lines, screened
from memtui.engine.sources.program import INDEX_FILE

if TYPE_CHECKING:
    from memtui.engine.markdown.document import Document

# This many words in a row mark a fragment as part of a redacted line.
_MATCHING_RUN = 4
_CODE_OR_COMMENT = r"(?s)(`[^`\n]*`)|<!--.*?(?:-->|\Z)"


class View:
    """One memory as an agent may see it.

    Whatever is shown of `memory` must go through `quote` or `name`.
    """

    def __init__(self, memory: Memory, text: str, withheld_lines: Collection[int] = ()) -> None:
        self.memory = memory
        self.id = memory.id
        self.withheld_lines = withheld_lines
        lines = split_lines(text) if withheld_lines else []
        #: The lines about withheld memories, which are blank in `stored_text`.
        self.withheld = [lines[number] for number in withheld_lines]
        shown = ("" if number in withheld_lines else line for number, line in enumerate(lines))
        self.stored_text = "\n".join(shown) if withheld_lines else text

    @property
    def title(self) -> str:
        return INDEX_FILE if self.reveals(self.memory.title) else self.quote(self.memory.title)

    @cached_property
    def document(self) -> "Document":
        """The masked text. It is masked whole, since half a credential would not be recognised."""
        from memtui.engine.sources.documents import read_document

        return read_document(self._masked_text)

    @cached_property
    def lines(self) -> list[str]:
        """The masked text, with frontmatter and comments blank.

        It is not taken from `document`, since a hook has no time to parse YAML.
        """
        from memtui.engine.markdown.frontmatter import closing_fence, opening_fence

        lines = split_lines(self._masked_text)
        opening = opening_fence(lines)
        if opening is not None and (closing := closing_fence(lines, opening)):
            lines[opening:closing] = [""] * (closing - opening)
            lines[closing] = lines[closing].lstrip("-.+")  # a comment may follow the fence
        lines = re.sub(_CODE_OR_COMMENT, _code_or_blank, "\n".join(lines)).split("\n")
        for number, line in enumerate(lines):
            if line and number in self._instructing:
                lines[number] = REDACTED
        return lines

    def quote(self, fragment: str) -> str:
        """Screen a title, snippet or phrase from this memory, in the light of the whole."""
        if self.reveals(fragment):
            return ""
        words = f" {' '.join(words_of(fragment))} "
        return (
            REDACTED
            if any(f" {run} " in words for run in self._redacted_runs)
            else screened(self.name(fragment))
        )

    def reveals(self, fragment: str) -> bool:
        """Whether it has a word that only the withheld lines do."""
        return bool(self.withheld) and not self._withheld_words.isdisjoint(words_of(fragment))

    def name(self, text: str) -> str:
        """A path or folder.

        A file is named after its title, and so may hold a piece of a credential.
        """
        return mask_pieces(text, self._secrets)

    @cached_property
    def _withheld_words(self) -> set[str]:
        return set(words_of(" ".join(self.withheld))).difference(words_of(self.stored_text))

    @cached_property
    def _secrets(self) -> list[str]:
        return secrets_in(self.stored_text) if self._masked_text != self.stored_text else []

    @cached_property
    def _masked_text(self) -> str:
        return mask_credentials(self.stored_text, keep_lines=True)

    @cached_property
    def _instructing(self) -> set[int]:
        return instructing_lines(self.stored_text)

    @cached_property
    def _redacted_runs(self) -> set[str]:
        lines = self.stored_text.split("\n")
        return set().union(*(_runs(lines[number]) for number in self._instructing))


def _code_or_blank(match: re.Match[str]) -> str:
    return match[1] or "\n" * match[0].count("\n")


def _runs(text: str) -> set[str]:
    words = words_of(text)
    starts = range(max(1, len(words) - _MATCHING_RUN + 1)) if len(words) > 1 else ()
    return {" ".join(words[start : start + _MATCHING_RUN]) for start in starts}
