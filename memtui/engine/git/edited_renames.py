"""Tell which removed file an added one was, when it was moved and edited in one commit.

Git's own search compares every added file with every removed one. In the commits that reorganise a store, that takes
seconds or is given up, and one missing object ends it. This one asks only about the files that are wanted.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping

# As in git, a file is compared in pieces of at most a line or 64 bytes, and half of it must be the same.
_PIECE = re.compile(rb"[^\r\n]{1,64}")
_MIN_SIMILARITY = 0.5
_ALL_CANDIDATES, _BEST_CANDIDATES = 50, 10
# A word in the paths of more files than this says too little to be worth counting.
_COMMON_WORD = 200

#: The path of an added file, and that of a removed one.
Pair = tuple[str, str]


def likely_pairs(added: Collection[str], removed: Collection[str]) -> Iterator[Pair]:
    """Every pair, or among many removed files those whose paths are most alike."""
    if len(removed) <= _ALL_CANDIDATES:
        yield from ((new, old) for new in added for old in removed)
        return
    holders = defaultdict(list)
    for old in removed:
        for word in _words(old):
            holders[word].append(old)
    for new in added:
        scores: Counter[str] = Counter()
        for word in _words(new):
            if len(holders[word]) <= _COMMON_WORD:
                scores.update(dict.fromkeys(holders[word], _COMMON_WORD // (len(holders[word]) or 1)))
        yield from ((new, old) for old, _ in scores.most_common(_BEST_CANDIDATES))


def best_matches(pairs: Collection[Pair], texts: Mapping[str, bytes]) -> dict[str, str]:
    """The removed file that each added one was, if any. `texts` are by path, and may lack some."""
    pieces = {path: frozenset(_PIECE.findall(text)) for path, text in texts.items()}
    sizes = {path: sum(map(len, found)) for path, found in pieces.items()}
    scored = []
    for new, old in pairs:
        if sizes.get(new) and sizes.get(old):
            shared = sum(map(len, pieces[new] & pieces[old]))
            scored.append((shared / max(sizes[new], sizes[old]), new, old))
    matches: dict[str, str] = {}
    taken = set()
    for similarity, new, old in sorted(scored, reverse=True):
        if similarity >= _MIN_SIMILARITY and new not in matches and old not in taken:
            matches[new] = old
            taken.add(old)
    return matches


def _words(path: str) -> list[str]:
    """Its words, its folders' names, and its last two parts together, since whole folders often move."""
    parts = path.split("/")
    return list(dict.fromkeys((*re.findall(r"[^\W_]+", path), *parts, "/".join(parts[-2:]))))
