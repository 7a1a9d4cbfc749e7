"""Whatever a release offered, every later one offers. `interface.json` only ever grows.

The MCP tools are pinned in tests/agents/mcp/tools.json.
"""

import copy
import dataclasses
import inspect
import json
import os
import pickle
import weakref
from importlib import import_module
from pathlib import Path

from memtui.cli.commands import COMMANDS
from memtui.cli.parser import build_parser
from memtui.demo import write_demo
from memtui.engine import FILTERS, Settings
from memtui.engine.config.loading import walk_settings
from memtui.tui.core.keys import ACTIONS
from memtui.tui.rendering.themes import COLOURS
from tests.support import Project

PINNED = Path(__file__).with_name("interface.json")
PACKAGES = ("engine", "engine.recalling", "engine.capturing", "engine.upkeep", "engine.exchange", "engine.projects")
PARTS = ("editor", "saver", "history", "triggers", "checkpoints", "cleanup", "sessions", "embeddings")
PARTS += ("curator", "links", "checks", "changes")
#: Members that only the engine's own parts use on each other.
INTERNAL = {"journal", "new_file", "plan_change", "plan_removal", "plan_add", "row"}
SCRIPT = (
    "index --no-embed; status; verify; search webhook --explain --cluster; recent; show 1; load 1; timeline; sessions; "
    "checkpoint create one; save Quokkas need shade; save Quokkas need shade daily; set 1 --tier critical; vote 1 up; "
    "triggers add 1 quokka; triggers list; triggers match quokka; cleanup --dry-run; cleanup --yes; history; "
    "history --forgotten; checkpoint list; checkpoint diff one; checkpoint restore one --yes; undo; forget 2 --yes; "
    "checkpoint delete one --yes; fact add a b c; fact query; recall webhook; maintain --dry-run; sources; "
    "export ARCHIVE; import ARCHIVE --dry-run; purge 2 --yes; recover"
)
#: These run on the whole demo, which has a git history and an agent's changes.
DEMO_SCRIPT = (
    "check; changes --diff; changes --revert --all --yes; undo; changes --accept --yes; check --fix --yes; show 20; "
    "load 20 --condensed; context webhook; cleanup --dry-run; move 20 --to archive --yes; rename 20 hooks --yes; "
    "merge 15 35 --yes; trim 24 --dry-run; projects; search webhook --all; recover --list"
)
#: The memory that each number in the scripts stands for. Real ids follow the dated file names, and so change daily.
SLUGS = {"1": "tokens-in-local-storage", "2": "refresh-token-rotation", "20": "idempotent-webhooks"}
SLUGS |= {"15": "checkout-queries-cancelled", "35": "pgbouncer-leaks-settings", "24": "delivery-slots"}
# Their keys are data, such as paths and months.
MAPPINGS = {"repairs", "warnings", "credentials", "by_month", "by_tier", "by_folder", "evidence", "origins"}


def commands():
    for name in (None, *COMMANDS):
        label = f"memtui {name}" if name else "memtui"
        yield label
        for action in build_parser(name)[0]._actions:
            yield from (f"{label} {flag}" for flag in action.option_strings)
            yield from (f"{label} {action.dest}={choice}" for choice in action.choices or ())


def json_keys(project, script, archive=None):
    def keys(value, prefix):
        if isinstance(value, list):
            yield from (key for item in value for key in keys(item, prefix))
        elif isinstance(value, dict):
            for name, item in value.items():
                yield f"{prefix}{name}"
                yield from () if name in MAPPINGS else keys(item, f"{prefix}{name}.")

    ids = {Path(memory.path).stem.partition("__")[2]: memory.id for memory in project.open().memories()}
    words = {"ARCHIVE": archive} | {number: ids[slug] for number, slug in SLUGS.items()}
    for command in script.split("; "):
        result = project.run(*(words.get(word, word) for word in command.split()), "--json")
        assert result.code == 0 or result.json.get("findings"), (command, result.err)
        yield from keys(result.json, f"{command}: ")


def arguments(label, function):
    """A positional argument is pinned with its position."""
    yield label
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    for position, parameter in enumerate(parameters):
        by_position = parameter.kind in (parameter.POSITIONAL_ONLY, parameter.POSITIONAL_OR_KEYWORD)
        yield f"{label}({f'{position}: ' * by_position}{parameter.name})"


def members(label, owner):
    fields = [field.name for field in dataclasses.fields(owner)] if dataclasses.is_dataclass(owner) else []
    own = (name for base in owner.__mro__ if base.__module__.startswith("memtui") for name in vars(base))
    for name in {*fields, *own} - INTERNAL:
        member = getattr(owner, name, None)
        if not name.startswith("_"):
            yield from (
                arguments(f"{label}.{name}", member)
                if inspect.isroutine(member) and callable(member)
                else [f"{label}.{name}"]
            )


def python_names(library):
    for package in PACKAGES:
        module = import_module(f"memtui.{package}")
        for name in module.__all__:
            value, label = getattr(module, name), f"{package}.{name}"
            yield from arguments(label, value) if inspect.isfunction(value) else [label]
            if inspect.isclass(value):
                yield from members(label, value)
    for part in PARTS:
        yield from members(f"engine.Library.{part}", type(getattr(library, part)))


def test_nothing_that_was_released_is_gone(demo, tmp_path):
    shop = Project(write_demo(tmp_path / "shop"), demo.clock)
    present = {
        "commands": set(commands()),
        "json": {*json_keys(demo, SCRIPT, tmp_path / "all.zip"), *json_keys(shop, DEMO_SCRIPT)},
        "python": set(python_names(demo.open())),
        "settings": {key for key, _, _ in walk_settings(Settings())},
        "filters": set(FILTERS),
        "actions": set(ACTIONS),
        "colours": set(COLOURS),
    }
    pinned = json.loads(PINNED.read_text())
    if os.environ.get("UPDATE_INTERFACE"):
        pinned = {kind: sorted({*pinned.get(kind, ()), *names}) for kind, names in present.items()}
        PINNED.write_text(json.dumps(pinned, indent=0) + "\n")
    assert pinned.keys() == present.keys()
    assert [name for kind, names in pinned.items() for name in names if name not in present[kind]] == []


def test_memories_and_candidates_act_as_ordinary_objects(project):
    project.write("memory/kiln.md", "---\ntier: deprecated\n---\n# Kiln\n\nFire it slowly.\n")
    [candidate] = project.open().cleanup.propose().candidates
    assert vars(candidate.memory)["title"] == "Kiln"
    for item in (candidate, candidate.memory):
        assert type(item)(**vars(item)) == copy.copy(item) == pickle.loads(pickle.dumps(item)) == item
        item.mine = 1
        assert (vars(item)["mine"], weakref.ref(item)()) == (1, item)
        for twin in (copy.copy(item), copy.deepcopy(item), pickle.loads(pickle.dumps(item))):
            assert (twin, twin.mine) == (item, 1)
