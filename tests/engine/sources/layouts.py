"""Small projects, with the marker words that each real client sends its model from them.

The tests compare memtui with these lists, and `make clients` compares the clients with memtui.
"""

import json
import re
from typing import NamedTuple

from memtui.engine.sources.programs.claude_code.folders import encoded

MEMORY = "~/.claude/projects/{slug}/memory/MEMORY.md"


class Layout(NamedTuple):
    name: str
    #: By path from the project's root, or from `~`. A marker is a word between two `%`.
    files: dict[str, str]
    #: The markers that each client sends. One that is not named sends none.
    sent: dict[str, str]
    folder: str = ""
    links: tuple[tuple[str, str], ...] = ()

    def write(self, root, home):
        (root / self.folder).mkdir(exist_ok=True)
        for path, text in self.files.items():
            below = path.replace("{slug}", encoded(root))
            file = home / below[2:] if path.startswith("~/") else root / below
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(text.encode())
        for path, target in self.links:
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).symlink_to(target)

    def markers_in(self, text):
        written = re.findall(r"%(\w+)%", " ".join(self.files.values()))
        return {word for word in written if f"%{word}%" in text}


def filler(lines):
    """Lines of 50 bytes, with their line breaks."""
    return "".join(f"- Shelf {number:04} holds {'x' * 30}\n" for number in range(lines))


def skill(name, description, more=""):
    return f"---\nname: {name}\ndescription: For {description}\n{more}---\n%body%\n"


def chain(hops):
    return {f"docs/h{hop}.md": f"%hop{hop}% @h{hop + 1}.md\n" for hop in range(1, hops + 1)}


_IMPORTS = """\
@docs/plain.md

See @docs/stop.md. And (@docs/bracket.md) or **@docs/bold.md**, not `@docs/code.md`.

<!-- @docs/comment.md -->

@docs/odd.mdx

@docs/h1.md
"""
_IMPORTED = ("plain", "stop", "bracket", "bold", "code", "comment")

LAYOUTS = [
    Layout(
        "each client's own names",
        {
            "CLAUDE.md": "---\nnote: a %front%\n---\n%claude% <!-- %inline% -->\n\n<!-- %block% -->\n",
            "CLAUDE.local.md": "%local%\n",
            "AGENTS.md": "%agents%\n\n<!-- %remark% -->\n",
            "GEMINI.md": "%gemini%\n",
            "api/AGENTS.md": "%below%\n",
            ".claude/memory/MEMORY.md": "- %stray%\n",
            ".claude/rules/all.md": "---\npaths: ['**']\n---\n%always%\n",
            ".claude/rules/web.md": "---\npaths: [web/**]\n---\n%web% @../../docs/web.md\n",
            "docs/web.md": "%named%\n",
            "~/.claude/CLAUDE.md": "%user% @~/notes.md\n",
            "~/notes.md": "%notes%\n",
            "~/.codex/AGENTS.md": "%usercodex%\n",
            "~/.codex/AGENTS.override.md": "",
        },
        {
            "claude": "user notes claude inline local always named",
            "codex": "usercodex agents remark",
            "gemini": "gemini",
            "opencode": "user agents remark",
        },
    ),
    Layout(
        "imports",
        {
            "CLAUDE.md": _IMPORTS,
            "GEMINI.md": _IMPORTS,
            "docs/odd.mdx": "%odd%\n",
            **{f"docs/{name}.md": f"%{name}%\n" for name in _IMPORTED},
            **chain(6),
        },
        {
            "claude": "plain stop bold hop1 hop2 hop3 hop4",
            "gemini": "plain comment odd hop1 hop2 hop3 hop4 hop5",
        },
    ),
    Layout(
        "from a subfolder",
        {
            "CLAUDE.md": "<!-- nothing but a comment -->\n",
            "AGENTS.md": "%root% @docs/outer.md @api/inner.md\n",
            "docs/outer.md": "%outer%\n",
            "api/inner.md": "%inner%\n",
            "api/TEAM.md": "%team%\n",
            ".codex/config.toml": 'project_doc_fallback_filenames = ["TEAM.md"]\n',
            ".gemini/settings.json": json.dumps({"context": {"fileName": "TEAM.md"}}),
            "opencode.jsonc": '{\n// ours\n"instructions": ["docs/*.{md,txt}"],\n}',
            MEMORY: "- %memory%\n",
        },
        {"claude": "root inner memory", "codex": "root team", "opencode": "root outer"},
        folder="api",
    ),
    Layout(
        "limits",
        {
            MEMORY: f"---\na: b\n---\n<!-- c -->\n\n{filler(199)}- %last%\n{filler(1)}- %past%\n",
            "AGENTS.md": f"{filler(655)}%before% and then %after%\n",
        },
        {"claude": "last before after", "codex": "before", "opencode": "before after"},
    ),
    Layout(
        "links and settings",
        {
            "AGENTS.md": "%shared%\n",
            "docs/rules/a.md": "%linked%\n",
            "CLAUDE.local.md": "%excluded%\n",
            ".claude/settings.json": json.dumps(
                {"claudeMdExcludes": ["**/*.local.md"], "autoMemoryEnabled": False}
            ),
            MEMORY: "- %off%\n",
        },
        {"claude": "shared linked", "codex": "shared", "gemini": "shared", "opencode": "shared"},
        links=(
            ("CLAUDE.md", "AGENTS.md"),
            ("GEMINI.md", "AGENTS.md"),
            (".claude/rules/team", "../../docs/rules"),
        ),
    ),
    Layout(
        "both kinds of file, by the user's choice",
        {
            "CLAUDE.md": "%claude%\n",
            "AGENTS.md": "%agents%\n",
            "AGENTS.override.md": "%override%\n",
            "~/.claude/settings.json": """{"pluginConfigs": {"agents-md@builtin":
                {"options": {"instructionFiles": "claude-md-and-agents-md"}}}}""",
        },
        {"claude": "claude agents", "codex": "override", "opencode": "agents"},
    ),
    Layout(
        "a link's imports, and odd rules",
        {
            "docs/real.md": "%real% @near.md\n",
            "docs/near.md": "%target%\n",
            "near.md": "%link%\n",
            ".claude/rules/capital.md": "---\nPaths: src/**\n---\n%capital%\n",
            ".claude/rules/late.md": "\n---\npaths: src/**\n---\n%late%\n",
            MEMORY: f"%first% {'x' * 25_000} %rest%\n",
        },
        {"claude": "real target capital late first", "gemini": "real link", "opencode": "real"},
        links=(("CLAUDE.md", "docs/real.md"), ("GEMINI.md", "docs/real.md")),
    ),
    Layout(
        "skills",
        {
            ".claude/skills/fire/SKILL.md": skill("fire", "%fire%", "when_to_use: Cold %when%\n"),
            ".claude/skills/own/SKILL.md": skill(
                "own", "%own%", "disable-model-invocation: true\n"
            ),
            ".claude/commands/glaze.md": "# Mix %glaze%\n\n%body%\n",
            ".claude/agents/potter.md": skill("potter", "%potter%"),
            ".agents/skills/trim/SKILL.md": skill("trim", "%trim%"),
            ".gemini/skills/trim/SKILL.md": skill("trim", "%namesake%"),
            ".opencode/agents/helper.md": "---\ndescription: A %helper%\n---\n%body%\n",
        },
        {"claude": "fire when glaze potter", "gemini": "trim", "opencode": "fire own trim helper"},
    ),
]
