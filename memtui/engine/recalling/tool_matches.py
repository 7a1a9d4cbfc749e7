"""Find the memories that cite a tool call's file or command, or that quote its error."""

import re
from collections.abc import Collection, Iterator
from difflib import SequenceMatcher
from itertools import groupby
from typing import NamedTuple

from memtui.engine.base.memory import PROTECTED_TIERS, TIERS, Memory
from memtui.engine.base.text_files import split_lines
from memtui.engine.base.words import STOP_WORDS, fold, words_of
from memtui.engine.recalling.gate import Gate
from memtui.engine.recalling.gists import is_text, text_lines
from memtui.engine.recalling.subjects import Closeness, worth_giving
from memtui.engine.recalling.view import View
from memtui.engine.search.query import Filter
from memtui.engine.storage.peek import Citers

_MOST_OPENED = 15
_RULE = (
    r"(?i)\b(?:never|always|must|do not|don['’]t|avoid|instead|should|requires?|beware|make sure)\b"
)
_LOG_TYPES = ("conversation", "session", "log")

_MOST_ERROR_WORDS = 40
_MAX_LINE = 2000
_ERROR_CODE = r"ERR_\w+|E(?!RROR)[A-Z]{4,}|[A-Z]{1,4}\d{3,5}"
# A run of an error's words is a quotation if it is most of the line or this long, and some of them
# say something.
_MOST_OF_THE_LINE = 0.7
_LONG_RUN = 6
_DISTINCTIVE_WORDS = 2
_IN_ANY_ERROR = """
call code command denied directory e err error errors exception exit fail failed failure fatal file found last line
non permission recent returned status test tests traceback warning zero
"""
_COMMON_WORDS = STOP_WORDS | frozenset(_IN_ANY_ERROR.split())


class Match(NamedTuple):
    view: View
    #: Counted from 0. None if only its frontmatter matched.
    line: int | None
    #: Those of the subject or the error that the line holds.
    words: tuple[str, ...]


def citing(
    gate: Gate,
    subjects: dict[str, Closeness],
    citers: Citers,
    among: set[int],
    given: Collection[int],
) -> Iterator[Match]:
    """Rules before logs, and then the closest citation first. Each is screened at its turn."""
    cited: dict[int, str] = {}
    for subject, closeness in subjects.items():
        tiers = {key: tier for key, tier in citers.get(subject, {}).items() if key in among}
        for memory_id in sorted(worth_giving(closeness, tiers).difference(given)):
            cited.setdefault(memory_id, subject)
    fields = gate.library.catalog.rank_fields()
    places = {subject: place for place, subject in enumerate(subjects)}
    likeliest = sorted(
        cited, key=lambda key: (TIERS.index(fields[key].tier), places[cited[key]], -fields[key].day)
    )
    memories = sorted(gate.library.memories(likeliest[: _MOST_OPENED * 10]), key=_is_log)
    views = sorted(gate.views(memories[:_MOST_OPENED]), key=_standing)
    for (is_ordinary, _), alike in groupby(views, key=_standing):
        others = []
        for view in alike:
            if _has_rule(view, cited[view.id]):
                yield _citation(view, cited[view.id])
            elif subjects[cited[view.id]] != "wide" or not is_ordinary:
                others.append(view)
        for view in others:
            yield _citation(view, cited[view.id])


def quoting(gate: Gate, errors: list[str], *filters: Filter) -> Iterator[Match]:
    """For each line of an error, the memories that hold it nearly word for word."""
    for error in errors:
        words = _plain_words(error)[:_MOST_ERROR_WORDS]
        distinctive = [word for word in words if word not in _COMMON_WORDS]
        if len(distinctive) < _DISTINCTIVE_WORDS:
            continue
        names = {
            word
            for name in re.findall(r"(?<!\w)['\"`]([^'\"`\s]+)['\"`]", error)
            for word in _plain_words(name)
        }
        hits = gate.search(
            " ".join(distinctive), *filters, mode="keyword", repair=False, limit=_MOST_OPENED
        ).hits
        for view in gate.views(hit.memory for hit in hits):
            lines = [(None, view.memory.title), *text_lines(view)]
            quoted = [number for number, line in lines if _quotes(line[:_MAX_LINE], words, names)]
            if quoted:
                yield _match(
                    view,
                    next((number for number in quoted if number is not None), None),
                    distinctive,
                )


def states_rule(text: str) -> bool:
    """Whether a text says what to do, rather than what is."""
    return re.search(_RULE, text) is not None


def _match(view: View, line: int | None, words: list[str]) -> Match:
    if line is None:
        return Match(view, None, ())
    text = view.lines[line].lower()
    return Match(view, line, tuple(word for word in words if word in text))


def _standing(view: View) -> tuple[bool, bool]:
    return view.memory.tier not in PROTECTED_TIERS, _is_log(view.memory)


def _has_rule(view: View, subject: str) -> bool:
    """Whether its title, or a line that names the subject, states a rule."""
    if states_rule(view.memory.title):
        return True
    # Most notes are ruled out as they are stored, which saves screening them.
    stored = _naming(view, subject, split_lines(view.stored_text))
    if not any(map(states_rule, stored.values())):
        return False
    return any(map(states_rule, _naming(view, subject, view.lines).values()))


def _citation(view: View, subject: str) -> Match:
    """The line that names the subject. One that states a rule is preferred."""
    lines = _naming(view, subject, view.lines)
    rules = [number for number, line in lines.items() if states_rule(line)]
    return _match(view, next(iter(rules or lines), None), subject.lstrip("/").split())


def _naming(view: View, subject: str, lines: list[str]) -> dict[int, str]:
    """Those lines of a note's text that name the subject, by their numbers."""
    name = subject.lstrip("/")
    first_word = name.partition(" ")[0]
    words = re.escape(name).replace(r"\ ", r"\b.{1,40}?\b")
    pattern = re.compile(rf"(?<![\w-]){words}(?![\w-])")
    # Folding every line is slow, and needed only if the note spells the name with accents.
    likely = [(number, line) for number, line in enumerate(lines) if first_word in line.lower()]
    return {
        number: line
        for number, line in likely or enumerate(lines)
        if pattern.search(fold(line)) and is_text(view, line)
    }


def _is_log(memory: Memory) -> bool:
    """Whether it records what happened, rather than what to do."""
    is_named_so = re.search(r"(?i)\bsession\b|\d{4}-\d\d-\d\d", memory.title)
    return bool(memory.origin or memory.session or memory.type in _LOG_TYPES or is_named_so)


def _plain_words(line: str) -> list[str]:
    """A line's words without numbers, which differ from one run to the next."""
    return [word for word in words_of(line) if not word.isdigit()]


def _quotes(text: str, error: list[str], names: set[str]) -> bool:
    """Whether a line has a long run of the error's words, or a part of it in quotes."""
    line = _plain_words(text)
    if _COMMON_WORDS.issuperset(set(line) & set(error)):
        return False
    for quotation in map("".join, re.findall(r'`([^`]+)`|["“]([^"”]+)["”]', text)):
        words = _plain_words(quotation)
        is_message = (
            " " in quotation
            and len(words) > 2
            and len(set(words) - _COMMON_WORDS) >= _DISTINCTIVE_WORDS
        )
        is_code = re.fullmatch(_ERROR_CODE, quotation)
        if (is_message or is_code) and f" {' '.join(words)} " in f" {' '.join(error)} ":
            return True
        rest = iter(error)
        if (
            is_message
            and len(words) > 3
            and len(words) * 2 >= len(error)
            and all(word in rest for word in words)
        ):
            return True  # shortened, as people do when they quote from memory
    start, _, size = SequenceMatcher(None, error, line, autojunk=False).find_longest_match()
    if len(set(error[start : start + size]) - _COMMON_WORDS) < _DISTINCTIVE_WORDS:
        return False
    # "No module named 'lxml'" is another error than "No module named 'yaml'".
    return size >= _LONG_RUN or (size >= len(error) * _MOST_OF_THE_LINE and names <= set(line))
