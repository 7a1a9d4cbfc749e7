"""How often the prompt hook gives a right memory or speaks needlessly, and what a silent tool hook costs beside it."""

import json
import resource
import subprocess
import sys
from argparse import ArgumentParser
from collections import defaultdict
from pathlib import Path
from statistics import median

from benchmarks.corpora import QUERIES, add_corpus_arguments, copy_of, work_folder
from benchmarks.report import machine, print_table
from memtui.engine import Library
from memtui.engine.recalling import Gate, Recall

#: The hook loads no model, so paraphrases and typos are reported but not counted.
COUNTED_KINDS = ("keyword", "detail", "task")
EVENTS = {
    "Prompt": {"hook_event_name": "UserPromptSubmit", "prompt": "bump the copyright year in the footer"},
    "Edit": {"hook_event_name": "PreToolUse", "tool_name": "Edit", "tool_input": {"file_path": "uncited/a1.py"}},
    "Command": {"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": "uncited run -v"}},
}


def main() -> None:
    parser = ArgumentParser(prog="python -m benchmarks.hook", description=__doc__)
    add_corpus_arguments(parser)
    parser.add_argument("--queries", type=Path, metavar="FILE", help=f"instead of the corpus's own {QUERIES}")
    parser.add_argument("--chatter", type=Path, nargs="+", default=[], metavar="FILE", help="prompts that need nothing")
    parser.add_argument("--runs", type=int, default=11, help="of each timed event; 0 for none")
    options = parser.parse_args()
    with work_folder(options.work) as work:
        project = copy_of(options.corpus, work / options.corpus.name)
        with Library.open(project) as library:
            recall = Recall(Gate(library))
            print_answers(recall, options.queries or options.corpus / QUERIES)
            print_table(("Prompts that need nothing", "Speaks"), [needless(recall, file) for file in options.chatter])
        if options.runs:
            print_times(project, options.runs)


def print_answers(recall: Recall, queries: Path) -> None:
    outcomes: dict[str, list[str]] = defaultdict(list)
    for row in map(json.loads, filter(str.strip, queries.read_text().splitlines())):
        given = {recalled.memory.path for recalled in recall.on_prompt(row["query"]).memories}
        outcomes[row["kind"]].append("right" if given & set(row["relevant"]) else "wrong" if given else "silent")
    counted = [outcome for kind in COUNTED_KINDS for outcome in outcomes.get(kind, ())]
    rows = (
        (kind, *(share(found.count(outcome), len(found)) for outcome in ("right", "wrong", "silent")))
        for kind, found in {**outcomes, " + ".join(COUNTED_KINDS): counted}.items()
    )
    print_table(("Prompts", "A right memory", "Only wrong ones", "Silent"), rows)


def needless(recall: Recall, file: Path) -> tuple[str, str]:
    prompts = list(filter(str.strip, file.read_text().splitlines()))
    return file.name, share(sum(bool(recall.on_prompt(prompt).memories) for prompt in prompts), len(prompts))


def share(part: int, whole: int) -> str:
    return f"{part} of {whole} ({part / (whole or 1):.0%})"


def print_times(project: Path, runs: int) -> None:
    """Whole processes, taken in turn, so that a busy machine slows each alike."""
    rounds = [{name: cpu_seconds(project, event) for name, event in EVENTS.items()} for _ in range(runs + 1)]
    medians = {name: median(seconds[name] for seconds in rounds[1:]) for name in EVENTS}
    print(machine() + "\n")
    rows = (
        (name, f"{seconds * 1000:.0f} ms", f"{seconds / medians['Prompt']:.2f}") for name, seconds in medians.items()
    )
    print_table(("Hook with nothing to say", "CPU time", "Of the prompt's"), rows)


def cpu_seconds(project: Path, event: dict[str, object]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    given = json.dumps(event | {"session_id": "benchmark", "cwd": str(project)})
    command = [str(Path(sys.executable).with_name("memtui")), "hook", "--root", str(project)]
    subprocess.run(command, input=given, text=True, capture_output=True, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


if __name__ == "__main__":
    main()
