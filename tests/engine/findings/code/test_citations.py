import random

import pytest

from memtui.engine import read_document
from memtui.engine.markdown.citations import MAX_CITATIONS, MAX_LINE, citations_in
from memtui.engine.markdown.commands import commands_in


def cited(text, kind):
    return [
        citation.target for citation in citations_in(read_document(text)) if citation.kind == kind
    ]


@pytest.mark.parametrize(
    ("text", "paths"),
    [
        ("See `src/hooks.py` and src/app.py.", ["src/hooks.py", "src/app.py"]),
        (
            "`src/a.py:12`, src/b.go:3-9, `tests/c.py::test_it`",
            ["src/a.py", "src/b.go", "tests/c.py"],
        ),
        (
            "All of `src/sync/`, src/sync and `internal/chain`",
            ["src/sync/", "src/sync", "internal/chain"],
        ),
        (
            "[the hook](../src/my%20hook.py#L4) and [site](https://x.org/a.py)",
            ["../src/my hook.py"],
        ),
        ("[a](src/a.py:12 'b.py'), [c][d]\n\n[d]: <lib/my d.rb>", ["src/a.py", "lib/my d.rb"]),
        (
            "---\nfiles:\n  - src/a.rs\nsee: [lib/b.rb, c.ts]\n---\ntext",
            ["src/a.rs", "lib/b.rb", "c.ts"],
        ),
        ("Edit Dockerfile, `.eslintrc` and **main.go**", ["Dockerfile", ".eslintrc", "main.go"]),
        ("```sh\n./scripts/deploy.sh --now\n```", ["scripts/deploy.sh"]),
        ("`src\\Api\\Startup.cs`", ["src/Api/Startup.cs"]),
        ("`app/(shop)/[id]/page.tsx`", ["app/(shop)/[id]/page.tsx"]),
        ("`src/sync/*.ts`, `src/{a,b}.py`, `<skill>/run.py`, `*.test.ts`", ["src/sync/", "src/"]),
        ("设置在src/config.py里面", ["src/config.py"]),
        ("`docs/größe.md`", ["docs/größe.md"]),
        ("@docs/rules.md", ["docs/rules.md"]),
        ("@docs/my\\ rules.md and src/a\\ b.py", ["docs/my rules.md", "src/a b.py"]),
        ("read/write, e.g. `self.store`, example.com, 1/2, v1.2, /help <!-- src/a.py -->", []),
    ],
)
def test_paths(text, paths):
    assert cited(text, "path") == paths


@pytest.mark.parametrize(
    ("text", "commands"),
    [
        (
            "Use `npm run build:prod -- --watch` or npm run lint.",
            ["npm run build:prod", "npm run lint"],
        ),
        ("`make -j4 ENV=ci deploy`, then run make test", ["make deploy", "make test"]),
        ("```bash\n$ cd web && pnpm e2e\n```", ["pnpm e2e"]),
        ("`gh pr merge --squash`", ["gh pr merge"]),
        (
            "`bin/rails db:reseed`, `rails generate model`",
            ["rails db:reseed", "rails generate model"],
        ),
        ("`./bin/rake db:reseed`", ["rake db:reseed"]),
        ("`yarn workspace web migrate`, `pnpm -F web run e2e`", ["yarn migrate", "pnpm run e2e"]),
        (
            "`npm -w web run e2e`, `npm run -s lint`, `deno task dev`",
            ["npm run e2e", "npm run lint", "deno task dev"],
        ),
        ("`bun dev`, `bun add zod`, `npm audit fix`", ["bun dev", "bun add zod", "npm audit fix"]),
        ("`make -j 4 lint proto V=1 && ls`", ["make lint", "make proto"]),
        ("```\nmake build   the docs\nmake lint and then, docs\n```", ["make build", "make lint"]),
        ("We make sure that it works just fine.", []),
        ("```python\n# make build faster\n```", []),
    ],
)
def test_commands(text, commands):
    assert cited(text, "command") == commands


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (
            "`flushInvoices()`, `Store.open_index`, `$COMPOSE_ENV`",
            ["flushInvoices", "open_index", "COMPOSE_ENV"],
        ),
        ("Call retry_later or sendMail on GitHub from macOS.", ["retry_later", "sendMail"]),
        ("`src/my_hooks.py`, `MEMTUI_*`, `a_b`, `invoice`", []),
    ],
)
def test_names(text, names):
    assert cited(text, "name") == names


def test_a_shell_line_gives_the_targets_that_notes_cite():
    assert commands_in("cd web && npm run build; gh pr merge 3") == [
        "npm run build",
        "cd web",
        "gh pr merge",
        "gh pr",
    ]


@pytest.mark.parametrize("seed", range(20))
def test_every_span_holds_its_text(seed):
    pieces = [
        "`",
        "``",
        "src/a.py",
        "[x](",
        ")",
        " ",
        " ",
        "\n",
        "\r\n",
        "make a-b",
        "my_name",
        "<!--",
        "-->",
        "/",
    ]
    pieces += [
        "---\n",
        "```",
        "é",
        "字",
        "\\",
        "*",
        "@",
        ".",
        ":3",
        "https://",
        "k: ",
        "[",
        "(",
        "<",
    ]
    document = read_document("".join(random.Random(seed).choices(pieces, k=600)))
    for citation in citations_in(document):
        assert citation.text
        assert document.lines[citation.line][citation.start : citation.end] == citation.text


def test_limits():
    assert cited("a/b.py " * MAX_LINE, "path") == []
    assert len(cited("a/b.py\n" * (MAX_CITATIONS + 9), "path")) == MAX_CITATIONS


def test_the_index_finds_what_a_note_cites(project):
    project.write("memory/file.md", "# File\nRetry in `src/billing/hooks.py`, then `make deploy`.")
    project.write("memory/folder.md", "# Folder\nKeep src/billing/ small.")
    project.write("memory/other.md", "# Other\nSee `src/billing_old/mail.py` in `src/`.")
    library = project.open()
    file, folder = library.get("memory/file.md").id, library.get("memory/folder.md").id

    def found(query):
        return {hit.memory.id for hit in library.search(query, mode="keyword").hits}

    assert found("cites:src/billing") == {file, folder}
    assert found('cites:"make deploy"') == {file}
    assert found("cites:hooks.py") == found("cites:./src/billing/hooks.py") == {file}
    assert [citation.line for citation in library.checks.citations(file)] == [1, 1]
