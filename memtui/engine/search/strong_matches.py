"""Which memories match a prompt's words so well that they are worth an unasked mention."""

import math
import re
from collections import defaultdict

from memtui.engine.base.words import STOP_WORDS, segmented, unsegmented, words_of
from memtui.engine.search.terms import quoted, significant
from memtui.engine.storage.catalog import Catalog
from memtui.engine.storage.chunk_ids import MEMORY_SHIFT, TEMPLATE_BIT, summary_id

_CHATTER = """
actually add ahead already anything change check code continue explain file files find fix get give go going good got
great help hello hey hi keep know let lets like look looks make many maybe much need new next now ok okay one please
really recall remember remind right run say see show something sounds start still sure take tell thank thanks
thing things think try us use want way well work write yes
"""
#: What people say to an agent whatever the subject.
CHATTER = STOP_WORDS | frozenset(_CHATTER.split())

_MAX_PROMPT = 5000
# A store is taken to be at least this large, since in a handful of memories every word looks common.
_MIN_STORE = 50
# Words that meet in one passage count if chance would bring them together in fewer memories than this.
_BY_CHANCE = 1.0
# A long prompt is never mostly covered by one passage, so there it is enough that chance is out of the question.
_BEYOND_DOUBT, _MANY_WORDS = 1e-4, 5


def prompt_words(prompt: str) -> list[str]:
    """The words that say what a prompt is about, with nothing that the query language would act on."""
    as_indexed = unsegmented(segmented(prompt[:_MAX_PROMPT]))  # a decomposed accent would split its word
    words = [word.strip("./@'’-") for word in re.findall(r"[\w./@'’-]+", as_indexed)]
    pieces = [piece for word in words for piece in _pairs_if_unspaced(word)]
    return [word for word in significant([p for p in pieces if not _is_chatter(p)]) if not _is_chatter(word)]


def strong_matches(catalog: Catalog, words: list[str], allowed: set[int]) -> set[int]:
    """The memories in which one passage, with the title, holds most of the words, and not by chance."""
    if not catalog.store.has_fts:
        return set()
    size = max(len(allowed), _MIN_STORE)
    passages: dict[int, set[str]] = defaultdict(set)
    weights = {}
    for word in words:
        rows = catalog.store.index.execute("SELECT rowid FROM stems WHERE stems MATCH ?", (quoted(word),))
        chunks = [chunk for (chunk,) in rows if chunk >> MEMORY_SHIFT in allowed]
        weights[word] = math.log(size / max(1, len({chunk >> MEMORY_SHIFT for chunk in chunks})))
        for chunk in chunks:
            if not chunk & TEMPLATE_BIT:
                passages[chunk].add(word)
    enough = catalog.store.settings.agents.surface_coverage * sum(weights.values())

    def is_strong(held: set[str], in_summary: set[str]) -> bool:
        weight = sum(weights[word] for word in held)
        by_chance = size * math.exp(-weight)
        if len(held) == 1:
            return len(words) == 1 and bool(in_summary) and by_chance < 3 * _BY_CHANCE
        if weight >= enough or (len(in_summary) >= 2 and weight >= enough / 2):
            return by_chance < _BY_CHANCE
        return len(held) >= _MANY_WORDS and by_chance < _BEYOND_DOUBT

    summaries = ((chunk, passages.get(summary_id(chunk >> MEMORY_SHIFT), set())) for chunk in passages)
    return {chunk >> MEMORY_SHIFT for chunk, summary in summaries if is_strong(passages[chunk] | summary, summary)}


def _is_chatter(word: str) -> bool:
    return CHATTER.issuperset(words_of(word))


def _pairs_if_unspaced(word: str) -> list[str]:
    """In a script without spaces, most words are two characters long."""
    if segmented(word) == word or len(word) < 3:
        return [word]
    return re.findall(r"[!-~]+", word) + re.findall(r"(?=([^!-~]{2}))", word)
