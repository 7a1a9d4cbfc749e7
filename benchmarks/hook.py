"""How often the prompt hook gives a right memory, or speaks needlessly.

Both are measured for the hook's own process and for the running server.
"""

import json
from argparse import ArgumentParser
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.corpora import QUERIES, add_corpus_arguments, copy_of, work_folder
from benchmarks.report import print_table
from memtui.engine import Library
from memtui.engine.recalling import Briefing, Gate, Recall

#: The hook's own process loads no model, so paraphrases and typos are reported apart.
COUNTED_KINDS = ("keyword", "detail", "task")


def main() -> None:
    parser = ArgumentParser(prog="python -m benchmarks.hook", description=__doc__)
    add_corpus_arguments(parser)
    parser.add_argument(
        "--queries", type=Path, metavar="FILE", help=f"instead of the corpus's own {QUERIES}"
    )
    parser.add_argument(
        "--chatter",
        type=Path,
        nargs="+",
        default=[],
        metavar="FILE",
        help="prompts that need nothing",
    )
    options = parser.parse_args()
    with work_folder(options.work) as work:
        project = copy_of(options.corpus, work / options.corpus.name, with_git=True)
        with Library.open(project) as library:
            recall = Recall(Gate(library))
            library.embeddings.embedder.load()
            library.embeddings.run()
            for way, meaning in (("its own process", False), ("the server", True)):
                print(f"Through {way}\n")
                answer = partial(recall.on_prompt, meaning=meaning)
                print_answers(answer, options.queries or options.corpus / QUERIES)
                rows = [needless(answer, file) for file in options.chatter]
                print_table(("Prompts that need nothing", "Speaks"), rows)


def print_answers(answer: Callable[[str], Briefing], queries: Path) -> None:
    outcomes: dict[str, list[str]] = defaultdict(list)
    for row in map(json.loads, filter(str.strip, queries.read_text().splitlines())):
        given = {recalled.memory.path for recalled in answer(row["query"]).memories}
        outcomes[row["kind"]].append(
            "right" if given & set(row["relevant"]) else "wrong" if given else "silent"
        )
    counted = [outcome for kind in COUNTED_KINDS for outcome in outcomes.get(kind, ())]
    rows = (
        (
            kind,
            *(share(found.count(outcome), len(found)) for outcome in ("right", "wrong", "silent")),
        )
        for kind, found in {**outcomes, " + ".join(COUNTED_KINDS): counted}.items()
    )
    print_table(("Prompts", "A right memory", "Only wrong ones", "Silent"), rows)


def needless(answer: Callable[[str], Briefing], file: Path) -> tuple[str, str]:
    prompts = list(filter(str.strip, file.read_text().splitlines()))
    return file.name, share(sum(bool(answer(prompt).memories) for prompt in prompts), len(prompts))


def share(part: int, whole: int) -> str:
    return f"{part} of {whole} ({part / (whole or 1):.0%})"


if __name__ == "__main__":
    main()
