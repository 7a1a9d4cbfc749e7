"""The reference of JSON keys has every key that a command prints."""

import json
import re
import shlex
from pathlib import Path

import pytest

from memtui.cli.commands import COMMANDS
from memtui.cli.parser import build_parser
from memtui.demo import write_demo
from memtui.engine.storage.tables.sessions import Session
from tests.system import require_git

REFERENCE = Path(__file__).parent.parent / "docs/reference/json.md"
FOR_ALL = "keys-that-any-command-may-print"
WITHOUT_JSON = {"demo", "resume", "mcp", "hook", "completion"}

#: The keys of these objects are data, such as paths and months.
MAPS = {
    "by_folder",
    "by_month",
    "by_tier",
    "credentials",
    "evidence",
    "origins",
    "phrases",
    "repairs",
    "warnings",
}

#: They run in this order, on one demo.
SESSION = """
search 'webhok retries' --explain --cluster
search webhook --all --cluster
recent
sessions
projects
projects --add ../other
projects --drop other
timeline
show 22
load 22 --section decisions
context webhook
startup --text
audit --next --limit 2
audit --record -
audit CLAUDE.md --true 15
audit CLAUDE.md
audit
audit --reset --yes
check
check --since HEAD~1
check CLAUDE.md --dismiss --share --yes
check --fix --yes
cleanup --dry-run
cleanup --reason duplicate --yes
changes --diff
changes 18 --revert --yes
changes --accept
save 'Deploys need a review'
save 'Deploys need a review of the plan' --local
promote 47
set 12 --tier important
vote 12 up
triggers add 12 'dead letter'
triggers list
triggers search dead
triggers match 'dead letter'
triggers remove 12 'dead letter'
triggers clear --yes
fact add api listens-on 8080 --source 12
fact query api
fact remove 1 --yes
checkpoint create first
checkpoint list
move 12 --to z_archive --yes
rename 12 renamed --dry-run
merge 15 35 --yes
trim 012-billing --yes
cut CLAUDE.md --section Stack --yes
forget 14 --yes
history --diff
history --forgotten
undo
checkpoint diff first
checkpoint restore first --yes
checkpoint delete first --yes
purge 14 --yes
maintain
setup claude --no-index --yes
recall webhook
recall --hook 'webhook retries'
promote 12 --user --yes
index --no-embed
index --list-failed
status
verify
recover --list
recover --yes
sources
sources add api
sources remove api
export ../memories.zip
import ../memories.zip --dry-run
""".strip().splitlines()


def keys_in(value):
    if isinstance(value, list):
        for item in value:
            yield from keys_in(item)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield key
            if not (key in MAPS and isinstance(item, dict)):
                yield from keys_in(item)


def read_sections():
    """The text of each section by its anchor, and the anchor of each command's section."""
    sections, anchors = {}, {}
    for heading, text in re.findall(
        r"^#+ (.*)\n((?:(?!#).*\n)*)", REFERENCE.read_text("utf-8"), re.M
    ):
        anchor = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
        sections[anchor] = text
        for command in re.findall(r"`(\w+)`", heading):
            anchors[command] = anchor
    return sections, anchors


def listed_keys(sections, anchor):
    """The names in a section, and in those that it links to."""
    names = set(re.findall(r"`(\w+)`", sections[anchor]))
    for linked in re.findall(r"\]\(#([\w-]+)\)", sections[anchor]):
        names |= listed_keys(sections, linked)
    return names


def test_the_session_runs_every_command_that_takes_json():
    assert {line.split()[0] for line in SESSION} == COMMANDS.keys() - WITHOUT_JSON


@pytest.mark.parametrize("command", sorted(WITHOUT_JSON))
def test_the_others_take_no_json(command):
    assert "--json" not in build_parser(command)[0].format_help()


def test_every_key_that_is_printed_is_in_its_commands_section(project, monkeypatch):
    require_git()  # for the demo's history, and an audit
    write_demo(project.root)
    write_demo(project.root.parent / "other")
    (project.root / "memtui.yaml").unlink()  # it keeps `promote --user` from the user's notes
    monkeypatch.chdir(project.root)
    with project.open() as library:
        library.sessions.save(Session(query="webhook"))
    sections, anchors = read_sections()
    verdict = json.dumps({"key": "no-such-key", "verdict": "unknown"})

    missing = {}
    for line in SESSION:
        words = shlex.split(line)
        printed = project.run(*words, "--json", stdin=verdict).json
        assert "error" not in printed, line
        listed = listed_keys(sections, anchors[words[0]]) | listed_keys(sections, FOR_ALL)
        if unlisted := set(keys_in(printed)) - listed:
            missing[line] = sorted(unlisted)

    assert missing == {}
