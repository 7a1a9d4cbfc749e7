"""A fix is sure only when it is true. Any other is a suggestion, or nothing."""

import pytest

from tests.engine.findings.code.repository import code, fix, offered

STORE = ".claude/agent-memory/potter"
LICENCE = "".join(
    f"# Clause {number}: this file may be used only under the terms of the licence.\n"
    for number in range(20)
)


def assert_nothing_is_written(repo):
    before = repo.project.files()
    assert repo.project.run("check", "--fix", "--yes").code == 1
    repo.project.run("cleanup", "--yes")
    assert repo.project.files() == before


def django_app(name, model):
    config = (
        f"from django.apps import AppConfig\n\n\nclass {name.title()}Config(AppConfig):\n"
        f'    default_auto_field = "django.db.models.BigAutoField"\n    name = "apps.{name}"\n'
    )
    admin = "from django.contrib import admin\n\n# Register your models here.\n"
    files = {"__init__.py": "", "apps.py": config, "admin.py": admin, "models.py": model}
    return {f"apps/{name}/{file}": text for file, text in files.items()}


def test_a_folder_that_was_emptied_into_another_is_gone(repo):
    files = {"src/experimental/a.py": code("a"), "src/core/b.py": code("b")}
    repo.commit(
        files
        | {"CLAUDE.md": "Reset with `rm -rf src/experimental`\n\nSee `src/experimental/a.py`."}
    )
    repo.commit(move={"src/experimental/a.py": "src/core/a.py"})
    assert offered(repo) == [
        ("deleted", "src/experimental", None, None),
        ("moved", "src/experimental/a.py", "src/core/a.py", None),
    ]


@pytest.mark.parametrize(
    "moves",
    [
        {
            "old/a.py": "new/a.py",
            "old/b.py": "new/b.py",
            "old/c.py": "new/c.py",
            "other/d.py": "new/d.py",
        },
        {"old/a.py": "new/a.py", "old/b.py": "new/b.py", "old/c.py": "other/c.py"},
    ],
    ids=["joined", "split"],
)
def test_a_folder_that_was_joined_or_split_gets_a_suggestion(repo, moves):
    files = {path: code(path) for path in ("old/a.py", "old/b.py", "old/c.py", "other/d.py")}
    repo.commit(files | {"CLAUDE.md": "Reset with `rm -rf old/`"})
    repo.commit(move=moves)
    assert offered(repo) == [("deleted", "old/", None, "new/")]
    assert_nothing_is_written(repo)


def test_a_folder_that_moved_file_by_file_has_moved(repo):
    repo.commit({"old/a.py": code("a"), "old/b.py": code("b"), "CLAUDE.md": "It is in `old/`."})
    repo.commit(move={"old/a.py": "new/a.py"})
    repo.commit({"new/c.py": code("c")}, move={"old/b.py": "new/b.py"})
    assert offered(repo) == [("moved", "old/", "new/", None)]


def test_boilerplate_does_not_make_one_app_of_two(repo):
    note = "`apps/coupons/apps.py`\n\n`apps/coupons/admin.py`\n\n`apps/coupons/`"
    repo.commit(django_app("coupons", code("Coupon")) | {"memory/a.md": note})
    repo.commit(django_app("payments", code("Payment")), remove=["apps/coupons"])
    assert [(kind, fix) for kind, _, fix, _ in offered(repo)] == [("deleted", None)] * 3
    assert_nothing_is_written(repo)


def test_an_app_that_was_renamed_has_moved(repo):
    repo.commit(
        django_app("coupons", code("Coupon"))
        | {"memory/a.md": "`apps/coupons/models.py`\n\n`apps/coupons/`"}
    )
    repo.commit(django_app("vouchers", code("Coupon") + "more\n"), remove=["apps/coupons"])
    assert [fix for _, _, fix, _ in offered(repo)] == ["apps/vouchers/models.py", "apps/vouchers/"]


def test_a_licence_header_does_not_make_one_file_of_two(repo):
    files = {f"src/{name}.py": LICENCE + code(name) for name in ("coupon", "mail", "tax")}
    repo.commit(files | {"memory/a.md": "`src/coupon.py`\n\n`src/tax.py`"})
    repo.commit({"src/payment.py": LICENCE + code("payment")}, remove=["src/coupon.py"])
    repo.commit({"src/vat.py": LICENCE + code("tax") + "more\n"}, remove=["src/tax.py"])
    assert offered(repo) == [
        ("deleted", "src/coupon.py", None, "src/payment.py"),
        ("moved", "src/tax.py", "src/vat.py", None),
    ]


@pytest.mark.parametrize(
    "header", [LICENCE, LICENCE.replace("#", "//"), f"<?php\n/*\n{LICENCE}*/\n"]
)
def test_a_licence_header_is_known_with_no_other_file_to_compare(repo, header):
    repo.commit({"a/fax.x": header + "send(fax)\n", "b/tax.x": header + code("tax")})
    repo.commit({"memory/a.md": "`a/fax.x`\n\n`b/tax.x`"})
    repo.commit({"a/invoice.x": header + "total = 0\n"}, remove=["a/fax.x"])
    repo.commit({"b/vat.x": header + code("tax") + "more\n"}, remove=["b/tax.x"])
    assert offered(repo) == [
        ("deleted", "a/fax.x", None, "a/invoice.x"),
        ("moved", "b/tax.x", "b/vat.x", None),
    ]


@pytest.mark.parametrize(
    ("path", "text", "is_sure"),
    [
        ("memory/a.md", "In `packages/web`, the helpers are in `src/util.ts`.", False),
        ("memory/a.md", "Run `cd packages/web && cat src/util.ts`.", False),
        ("CLAUDE.md", "## Web\n\n- The helpers are in `src/util.ts`.", False),
        (".cursor/rules/a.mdc", "---\nglobs: packages/web/**\n---\nSee `src/util.ts`.", False),
        ("CLAUDE.md", "The web app is slow.\n\nThe webhook helpers are in `src/util.ts`.", True),
    ],
)
def test_a_path_may_mean_that_of_a_package_which_is_named_beside_it(repo, path, text, is_sure):
    repo.commit({"src/util.ts": code("root"), "packages/web/src/util.ts": code("web"), path: text})
    repo.commit(move={"src/util.ts": "src/tools.ts"})
    ((_, _, sure, suggestion),) = offered(repo)
    assert (sure, suggestion) == (("src/tools.ts", None) if is_sure else (None, "src/tools.ts"))


def test_a_file_that_was_split_or_became_two_copies_gets_a_suggestion(repo):
    lines = [
        f"def function_{number}(argument): return argument + {number}\n" for number in range(60)
    ]
    repo.commit({"src/big.py": "".join(lines), "src/one.py": code("one")})
    repo.commit({"memory/a.md": "`src/big.py`\n\n`src/one.py`"})
    parts = {"src/head.py": "".join(lines[:35]), "src/tail.py": "".join(lines[35:])}
    repo.commit(parts, remove=["src/big.py"])
    repo.commit({"src/x.py": code("one"), "src/y.py": code("one")}, remove=["src/one.py"])
    assert [(sure, bool(suggestion)) for _, _, sure, suggestion in offered(repo)] == [
        (None, True)
    ] * 2


def test_another_file_at_the_new_path_is_not_the_one_that_moved(repo):
    repo.commit({"src/a.py": code("a"), "memory/a.md": "`src/a.py`"})
    repo.commit(move={"src/a.py": "src/b.py"})
    repo.commit(remove=["src/b.py"])
    repo.commit({"src/b.py": code("unrelated")})
    assert offered(repo) == [("deleted", "src/a.py", None, "src/b.py")]


@pytest.mark.parametrize(
    "text",
    [
        "Get it back with `git checkout v1.0 -- src/old.py`.",
        "```sh\ngit restore --source=release src/old.py\n```",
        "In the upstream repo, this is `src/old.py`.",
        "In acme/widgets, see `src/old.py`.",
        "The same trick is `src/old.py` in github.com/acme/widgets.",
        "In the billing-service repository,\nthe retries are in `src/old.py`.",
        "In the upstream repo:\n\n- `src/old.py` has the retries",
        "## Upstream\n\nThe retries are in `src/old.py`.",
        '```\nTraceback (most recent call last):\n  File "src/old.py", line 3, in <module>\n```',
        "```text\nTypeError: x is undefined\n    at run (src/old.py:3:9)\n```",
        "```mermaid\ngraph TD\n  A[src/old.py] --> B\n```",
        "Until v2.0 the retries are in `src/old.py`.",
        "The retries were moved out of `src/old.py`.",
        "## Changelog\n\n- Retries in `src/old.py`",
        "In Django's own source, look at `src/old.py`.",
        "Our fork of requests has `src/old.py` too.",
        "Before the big refactor, the retries sat in `src/old.py`.",
        "Never recreate `src/old.py`.",
        "- SUPERSEDED. The retries are in `src/old.py`.",
        "## Retries (deprecated)\n\n```sh\npython src/old.py\n```",
        "The entry point was `src/old.py`.",
        "If you wonder, the entry point was `src/old.py`.",
        "If you were using `src/old.py`, switch.",
        "Run `src/old.py` nightly (deprecated, see above).",
        "Run `src/old.py` nightly. (Deprecated)",
        "Use the new script (deprecated: `src/old.py`).",
        "- **The client (deprecated)**: `src/old.py`",
        "Read it with `svn cat -r 12 src/old.py`.",
        "> error: src/old.py:3: undefined name",
        "| Version | File |\n|---|---|\n| v1.0 | `src/old.py` |",
        "Im Upstream-Repository liegt der Parser in `src/old.py`.",
        "上游仓库中的解析器在 `src/old.py`。",
        "Antes de la migración estaba en `src/old.py`.",
    ],
)
def test_what_does_not_speak_of_todays_code_gets_a_suggestion(repo, text):
    repo.commit({"src/old.py": code("old"), "memory/a.md": text})
    repo.commit(move={"src/old.py": "src/new.py"})
    assert offered(repo) == [("moved", "src/old.py", None, "src/new.py")]
    assert_nothing_is_written(repo)


def test_ordinary_statements_keep_their_sure_fix(repo):
    statements = [
        "Before you commit, run `src/old.py`.",
        "Der Parser liegt in `src/old.py`.",
        "Deprecated options are listed in `src/old.py`.",
        "`superseded_by` is set in `src/old.py`.",
        "A note marked `SUPERSEDED` is hidden by `src/old.py`.",
        "Whatever was sent goes through `src/old.py`.",
        "If it was `src/old.py` that failed, run it again.",
        "If the last file that you changed was `src/old.py`, rebuild.",
        "Check whether the error was in `src/old.py`.",
        "Use `src/old.py`, not the shell script (deprecated).",
        "Use `src/old.py` instead of the shell script (deprecated).",
        "The retries are in `src/old.py`. The v1 client (deprecated) has none.",
        "The shell script (deprecated) only calls `src/old.py`.",
        "`deprecated.txt` is read by `src/old.py`.",
        "Obsolete in-flight requests are cancelled by `src/old.py`.",
        "Rows with Status.OUTDATED are skipped by `src/old.py`.",
        "In the app's source, see `src/old.py`.",
        "Upstream errors are handled in `src/old.py`.",
        "Tokens that were issued yesterday are removed by `src/old.py`.",
        "Review it with `git diff src/old.py` or `git checkout -- src/old.py`.",
        "It was moved there last year. The retries are in `src/old.py`.",
        "From the repository root, run `src/old.py`, which is used to build the site.",
        "```sh\npython src/old.py --since 2024-01-01\n```",
    ]
    repo.commit({"src/old.py": code("old"), "memory/a.md": "\n\n".join(statements)})
    repo.commit(move={"src/old.py": "src/new.py"})
    assert offered(repo) == [("moved", "src/old.py", "src/new.py", None)] * len(statements)


def test_a_packages_note_means_the_packages_own_file(repo):
    files = {"src/config.ts": code("root"), "packages/web/src/config.ts": code("web")}
    repo.commit(files | {"packages/web/AGENTS.md": "Settings are in `src/config.ts`."})
    repo.commit(move={"packages/web/src/config.ts": "packages/web/src/settings.ts"})
    assert offered(repo) == [("moved", "src/config.ts", "src/settings.ts", None)]
    repo.commit(move={"src/config.ts": "lib/config.ts"})
    assert offered(repo) == [("moved", "src/config.ts", "src/settings.ts", None)]


def test_a_packages_note_is_not_broken_by_a_namesake_at_the_root(repo):
    files = {"src/config.ts": code("root"), "packages/web/src/config.ts": code("web")}
    repo.commit(files | {"packages/web/AGENTS.md": "Settings are in `src/config.ts`."})
    repo.commit(move={"src/config.ts": "lib/config.ts"})
    assert offered(repo) == []


def test_prose_in_an_index_is_never_deleted(project):
    prose = (
        "2. CLAUDE.md and README don't mention components\n"
        "- AGENTS.md: keep it short\n"
        "- plan.md is where the next steps go\n"
        "- Deploy only on Tuesdays, as [the log](gone.md) shows\n"
        "- [The guide](lost.md) is wrong about the kiln, so ask first\n"
    )
    index = project.write(f"{STORE}/MEMORY.md", prose + "- [Gone](gone.md) — x\n")
    checks = project.open().checks
    problems = checks.run().findings
    assert [(problem.kind, problem.line) for problem in problems] == [
        ("link", 4),
        ("link", 5),
        ("index", 6),
    ]
    fix(project.open(), problems)
    assert index.read_text() == prose


def test_a_fix_for_a_bare_name_still_tells_which_file_is_meant(repo):
    files = {f"flows/{name}.md": code(name) for name in ("develop", "deliver")}
    repo.commit(files | {"CLAUDE.md": "See `develop.md`."})
    repo.commit(move={path: path.replace(".md", "/FLOW.md") for path in files})
    assert offered(repo) == [("moved", "develop.md", "develop/FLOW.md", None)]


def test_a_skill_means_its_own_files_and_may_mean_any_projects(repo):
    skill = ".claude/skills/ship"
    files = {
        path: code(path)
        for path in ("scripts/run.py", f"{skill}/scripts/run.py", "CONTRIBUTING.md")
    }
    repo.commit(files | {f"{skill}/SKILL.md": "Run `scripts/run.py`.\n\nRead `CONTRIBUTING.md`."})
    moves = {
        f"{skill}/scripts/run.py": f"{skill}/scripts/go.py",
        "CONTRIBUTING.md": "docs/CONTRIBUTING.md",
    }
    repo.commit(move=moves)
    assert [(fix, suggestion) for _, _, fix, suggestion in offered(repo)] == [
        ("scripts/go.py", None),
        (None, "docs/CONTRIBUTING.md"),
    ]
    repo.commit(remove=[f"{skill}/scripts"])
    assert [cited for _, cited, _, _ in offered(repo)] == ["scripts/run.py", "CONTRIBUTING.md"]
