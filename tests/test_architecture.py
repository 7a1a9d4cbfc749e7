"""Data flows one way, and the quick paths stay light."""

import ast
import json
import re
import subprocess
import sys
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import memtui

PACKAGE = Path(memtui.__file__).parent
FRONT_ENDS = ("cli", "tui", "agents")
#: Each line imports only from the lines below it. docs/architecture.md draws the same order.
ORDER = """
    __main__
    cli
    demo tui.app
    tui.background_events
    tui.screens
    tui.dialogs
    tui.widgets
    tui.core
    tui.rendering
    agents.setup
    agents.mcp
    agents.hooks agents.auditing
    agents.clients
    agents
    engine.capturing engine.projects engine.browsing engine.auditing
    engine.recalling engine.exchange
    engine.upkeep
    engine
    engine.background
    engine.library
    engine.findings
    engine.editing
    engine.history
    engine.search
    engine.index
    engine.storage
    engine.sources
    engine.config engine.markdown engine.git
    engine.base
"""
LEVELS = {
    f"memtui.{name}": level
    for level, line in enumerate(ORDER.splitlines())
    for name in line.split()
}
PUBLIC = {
    f"memtui.engine{name}"
    for name in (
        "",
        ".recalling",
        ".capturing",
        ".upkeep",
        ".exchange",
        ".projects",
        ".browsing",
        ".auditing",
    )
}
#: The package whose SQL may name each table. Search also reads the index, since its queries are the
#: ranking.
TABLES = {
    "storage": "memories details labels chunks line_counts warnings stems words vocabulary identities usage learned "
    "identity_log overrides intents sessions notes meta agent_use agent_edits dates problems dismissals first_seen "
    "unaccepted verdicts versions parents held git_cache grounds",
    "history": "operations file_changes row_changes facts checkpoints",
    "index": "embeddings passages vectors token_vectors",
}
READ_BY_SEARCH = (
    "memories labels chunks stems words vocabulary embeddings passages vectors token_vectors"
)
#: The queue of memories that wait for vectors is the index's memories less those that have them.
QUEUE = {
    ("memtui.engine.index.vectors.queue", "memories"),
    ("memtui.engine.storage.index_writer", "embeddings"),
}

MODULES = {
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in PACKAGE.rglob("*.py")
}


@cache
def nodes_of(module):
    return list(ast.walk(ast.parse(MODULES[module].read_text())))


def imports_of(module):
    """Late and type-only imports included."""
    for node in nodes_of(module):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in MODULES else node.module for name in names)


def within(module, *packages):
    return any(f"{module}.".startswith(f"{package}.") for package in packages)


def package_of(module):
    return max((name for name in LEVELS if within(module, name)), key=len, default=None)


def offenders(folder, forbidden):
    modules = [module for module in MODULES if within(module, f"memtui.{folder}")]
    assert modules
    return [
        (module, name)
        for module in modules
        for name in imports_of(module)
        if within(name, *forbidden)
    ]


def test_every_module_has_its_place_in_the_order():
    assert {module for module in MODULES if package_of(module) in (None, "memtui.engine")} == {
        "memtui",
        "memtui.engine",
        "memtui.tui",
    }


def test_a_package_imports_only_from_those_below_it():
    pairs = (
        (package_of(module), package_of(name), module)
        for module in MODULES
        for name in imports_of(module)
    )
    upward = [
        (module, other)
        for own, other, module in pairs
        if own and other and own != other and LEVELS[other] <= LEVELS[own]
    ]
    assert upward == []


def test_no_files_import_each_other_in_a_circle():
    TopologicalSorter(
        {module: set(imports_of(module)) & MODULES.keys() for module in MODULES}
    ).prepare()


@pytest.mark.parametrize("front_end", FRONT_ENDS)
def test_a_front_end_uses_the_public_names_of_the_engine(front_end):
    used = offenders(front_end, ["memtui.engine"])
    assert [
        pair for pair in used if pair[1] not in PUBLIC and not within(pair[1], "memtui.engine.base")
    ] == []


def test_each_table_has_one_owner():
    owners = {
        table: f"memtui.engine.{package}"
        for package, tables in TABLES.items()
        for table in tables.split()
    }
    strays = set()
    for module in MODULES.keys() - {
        f"memtui.engine.storage.{name}" for name in ("schema", "index_schema", "upgrade")
    }:
        texts = (node.value for node in nodes_of(module) if isinstance(node, ast.Constant))
        for verb, table in re.findall(
            r"\b(DELETE FROM|FROM|JOIN|INTO|UPDATE) (\w+)", " ".join(map(str, texts))
        ):
            ranks = verb in ("FROM", "JOIN") and table in READ_BY_SEARCH.split()
            if table in owners and package_of(module) not in (
                owners[table],
                ranks and "memtui.engine.search",
            ):
                strays.add((module, table))
    assert strays - QUEUE == set()


def test_only_the_platform_differs_by_system_and_no_path_gets_a_backslash():
    barred = re.compile(
        r"\bsys\.platform\b|\bos\.name\b|\bimport (?:fcntl|resource|ctypes|msvcrt)\b|\bshutil\.which\b"
        r"|\bos\.path\.(?:join|realpath|relpath|normpath|abspath|expanduser|isabs|commonpath)\b"
    )
    others = (
        name
        for name in MODULES
        if not within(name, "memtui.engine.base.platform", "memtui.engine.base.paths")
    )
    assert [
        (name, found)
        for name in others
        for found in barred.findall(MODULES[name].read_text("utf-8"))
    ] == []


def texts_of(module):
    """Its string literals. An f-string is one text, without its fields."""
    for node in nodes_of(module):
        if isinstance(node, ast.JoinedStr):
            yield "".join(part.value for part in node.values if isinstance(part, ast.Constant))
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value


def possessive_groups(pattern):
    """The groups of a regular expression that a possessive quantifier follows."""
    escape_or_set = r"\\.|\[\^?\]?(?:\\.|[^]\\])*\]"
    possessive = r"(?:[*+?]|\{[\d,]+\})\+"
    opened = []
    for token in re.finditer(rf"{escape_or_set}|\(|\)({possessive})?", pattern):
        if token[0] == "(":
            opened.append(token.start())
        elif token[0].startswith(")") and opened:
            start = opened.pop()
            if token[1]:
                yield pattern[start : token.end()]


def test_a_group_that_repeats_possessively_is_atomic():
    """`(?:…)*+` and `(?>…)*+` mean the same, but Python before 3.11.5 gets the first one wrong.

    Debian 12 has 3.11.2, where `(?:ab?c)*+` matches all of "aca".
    """
    groups = [
        (module, group)
        for module in MODULES
        for text in texts_of(module)
        for group in possessive_groups(text)
    ]
    assert groups
    assert [(module, group) for module, group in groups if not group.startswith("(?>")] == []


def test_the_engine_names_no_mcp_tool():
    tools = json.loads((Path(__file__).parent / "agents/mcp/tools.json").read_text())
    engine = (module for module in MODULES if within(module, "memtui.engine"))
    texts = (
        (m, node.value) for m in engine for node in nodes_of(m) if isinstance(node, ast.Constant)
    )
    assert [
        (module, tool)
        for module, text in texts
        for tool in tools
        if re.search(rf"\b{tool}\b", str(text))
    ] == []


def test_the_engine_imports_no_front_end():
    assert (
        offenders("engine", ["textual", "rich", "mcp", *(f"memtui.{name}" for name in FRONT_ENDS)])
        == []
    )


@pytest.mark.parametrize("front_end", FRONT_ENDS)
def test_a_front_end_holds_no_sql_and_no_ranking(front_end):
    internals = ["sqlite3", "sqlite_utils", "numpy", "fastembed", "memtui.engine.search.ranking"]
    assert offenders(front_end, internals) == []
    sql = re.compile(r"\.execute(?:many)?\(|\bSELECT .* FROM\b")
    assert [
        path.name for path in (PACKAGE / front_end).rglob("*.py") if sql.search(path.read_text())
    ] == []


@pytest.mark.parametrize(
    "arguments", [["--help"], ["search", "webhook", "--mode", "keyword"], ["recent"]]
)
def test_a_quick_command_loads_no_heavy_library(demo, arguments):
    demo.open()
    script = "import sys; from memtui.cli.main import main; print(main(sys.argv[1:]), *sys.modules, file=sys.stderr)"
    done = subprocess.run(
        [sys.executable, "-c", script, *arguments],
        cwd=demo.root,
        capture_output=True,
        errors="replace",
    )
    code, *modules = done.stderr.splitlines()[-1].split()
    assert code == "0"
    assert {"textual", "rich", "mcp", "fastembed", "numpy", "sqlite_utils", "yaml"}.isdisjoint(
        modules
    )


def test_one_function_makes_every_stored_path():
    makers = [path.name for path in PACKAGE.rglob("*.py") if b"StoredPath(" in path.read_bytes()]
    assert makers == ["paths.py"]
