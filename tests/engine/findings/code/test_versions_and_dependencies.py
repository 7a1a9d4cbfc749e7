"""Versions and dependencies that held when a note was written, and hold no longer."""

import json

import pytest


def reported(project, *arguments):
    findings = project.run("check", "--json", *arguments).json["findings"]
    assert all(finding["fix"] is None for finding in findings)
    return [(finding["kind"], finding["cited"], finding["suggestion"]) for finding in findings]


def package(**keys):
    return json.dumps(keys, indent=1)


def gemfile_lock(version):
    return f"GEM\n  specs:\n    rails ({version})\n"


class TestVersions:
    @pytest.mark.parametrize(
        ("path", "template", "old", "new", "line", "cited", "suggestion"),
        [
            (
                "go.mod",
                "module x.example/k\n\ngo %s\n",
                "1.21.5",
                "1.24.0",
                "- **Go version**: 1.21+",
                "1.21",
                "1.24",
            ),
            (".nvmrc", "v%s\n", "18.19.0", "22.1.0", "Use Node.js 18.", "18", "22"),
            (
                "package.json",
                package(dependencies={"next": "^%s"}),
                "14.2.3",
                "15.0.1",
                "Next.js v14.2",
                "14.2",
                "15.0",
            ),
            (
                "package.json",
                package(name="kiln", version="%s"),
                "0.3.8",
                "0.4.0",
                "**Version:** 0.3.8",
                "0.3.8",
                "0.4.0",
            ),
            (
                "pyproject.toml",
                '[project]\nrequires-python = "<4,>=%s"',
                "3.9",
                "3.11",
                "Needs Python >= 3.9",
                "3.9",
                "3.11",
            ),
            (
                "Cargo.toml",
                '[package]\nrust-version = "%s"',
                "1.75",
                "1.80",
                "The MSRV is `1.75`.",
                "1.75",
                "1.80",
            ),
            (
                "build.gradle",
                "api 'com.fasterxml.jackson.core:jackson-core:%s'",
                *(
                    "2.20.1",
                    "2.21.0",
                    "| a | b |\n|---|---|\n| **Jackson Version** | 2.20.x |",
                    "2.20",
                    "2.21",
                ),
            ),
            (
                "Gemfile.lock",
                gemfile_lock("%s"),
                "7.1.3",
                "7.2.0",
                "Ruby on Rails 7.1.3, with Hotwire",
                "7.1.3",
                "7.2.0",
            ),
            (
                "a/A.csproj",
                "<P><TargetFramework>net%s</TargetFramework></P>",
                "8.0",
                "9.0",
                "Targets .NET 8",
                "8",
                "9",
            ),
            (
                "A.csproj",
                "<P><TargetFramework>net%s</TargetFramework></P>",
                "8.0",
                "9.0",
                "`net8.0`",
                "8.0",
                "9.0",
            ),
            (
                "global.json",
                '{"sdk": {"version": "%s"}}',
                "8.0.1",
                "9.0.1",
                "ASP.NET Core 8",
                "8",
                "9",
            ),
            (
                "Cargo.toml",
                '[package]\nedition = "%s"',
                "2021",
                "2024",
                "Rust 2021 edition",
                "2021",
                "2024",
            ),
            (
                "go.mod",
                "require x.example/pgx/%s\n",
                "v4 v4.1.0",
                "v5 v5.0.0",
                "Uses pgx v4",
                "4",
                "5",
            ),
            (
                "package.json",
                package(dependencies={"@tan/vue-query": "%s"}),
                "4",
                "5",
                "Tan Query v4",
                "4",
                "5",
            ),
        ],
    )
    def test_the_new_version_is_suggested(
        self, project, repo, path, template, old, new, line, cited, suggestion
    ):
        repo.commit({path: template % old, "CLAUDE.md": f"# Stack\n\n{line}\n"})
        assert reported(project) == []
        bump = repo.commit({path: template % new})
        assert reported(project) == [("version", cited, suggestion)]
        assert project.run("check", "--json").json["findings"][0]["commit"] == bump
        before = project.files()
        project.run("check", "--fix", "--yes")
        assert project.files() == before

    @pytest.mark.parametrize(
        "line",
        [
            "We use React 17.",  # it never held
            "React 18+ is fine.",
            "Hooks have batched since React 18.",
            "We upgraded to React 18 in May.",
            "React 18 → 19 is planned.",
            "React 18 and React 19 differ.",
            "Keep React < 18 out.",
            "React 18 has a bug in its scheduler.",
            "The CDN does not have React 18.",
            "There are 18 pages.",
            "## Changelog\n\n- React 18",
            "The kiln 1.2.3 parser is slow.",
        ],
    )
    def test_what_is_still_true_or_never_was_is_left(self, project, repo, line):
        manifest = package(name="kiln", version="1.2.%d", dependencies={"react": "^%d.0.0"})
        repo.commit({"package.json": manifest % (3, 18), "CLAUDE.md": f"{line}\n"})
        repo.commit({"package.json": manifest % (4, 19)})
        assert reported(project) == []

    @pytest.mark.parametrize(
        "line",
        [
            "- SUPERSEDED: React 18 is the framework.",
            "- React 18 is the framework. [SUPERSEDED]",
            "- React 18 is the framework SUPERSEDED",
            "- **Superseded.** We use React 18.",
            "- _Obsolete_ - React 18",
            "- React 18 (deprecated)",
            "- React 18 (superseded by the next line)",
            "- ~~React 18~~",
            "| Stack | State |\n|---|---|\n| React 18 | outdated |",
            "## The stack (superseded)\n\n- We use React 18.",
            "The framework was React 18.",
            "We were on **React 18**.",
            "- Framework: Vue (was: React 18)",
        ],
    )
    def test_of_a_past_and_a_present_line_only_the_present_is_reported(self, project, repo, line):
        manifest = package(dependencies={"react": "^%d.0.0"})
        note = f"# Stack\n\nWe use React 18.\n\n{line}\n"
        repo.commit({"package.json": manifest % 18, "CLAUDE.md": note})
        repo.commit({"package.json": manifest % 19})
        assert [finding.line for finding in project.open().checks.run().findings] == [3]

    def test_a_label_on_something_else_hides_no_version(self, project, repo):
        note = "We use Node 18. Callbacks (deprecated) are not allowed.\n"
        repo.commit({".nvmrc": "18\n", "CLAUDE.md": note})
        repo.commit({".nvmrc": "22\n"})
        assert [finding.kind for finding in project.open().checks.run().findings] == ["version"]

    def test_a_line_written_after_the_change_is_left(self, project, repo):
        repo.commit({".nvmrc": "18\n"})
        repo.commit({".nvmrc": "22\n"})
        repo.commit({"CLAUDE.md": "The customer's servers have Node 18.\n"})
        assert reported(project) == []

    def test_a_later_patch_and_another_file_that_agrees_keep_it_true(self, project, repo):
        engines = package(engines={"node": ">=18"})
        repo.commit({".nvmrc": "18\n", "package.json": engines, ".python-version": "3.12.1"})
        repo.commit({"CLAUDE.md": "Node 18, Python 3.12\n"})
        repo.commit({".nvmrc": "22\n", ".python-version": "3.12.8"})
        assert reported(project) == []

    def test_a_newer_pin_leaves_a_minimum_true(self, project, repo):
        repo.commit({".python-version": "3.12\n", "CLAUDE.md": "The script needs Python 3.12+.\n"})
        repo.commit({".python-version": "3.14\n"})
        assert reported(project) == []

    def test_a_packages_note_means_its_own_manifest(self, project, repo):
        old = package(dependencies={"react": "^18.2.0"})
        repo.commit({f"{name}/package.json": old for name in ("web", "admin")})
        repo.commit({f"{name}/AGENTS.md": "Built on React 18.\n" for name in ("web", "admin")})
        repo.commit({"web/package.json": old.replace("18", "19")})
        assert [finding["path"] for finding in project.run("check", "--json").json["findings"]] == [
            "web/AGENTS.md"
        ]

    def test_a_guard_sees_a_staged_change(self, project, repo):
        repo.commit({".ruby-version": "3.2.2\n", "CLAUDE.md": "Ruby 3.2\n"})
        project.write(".ruby-version", "3.3.0\n")
        repo.git("add", "-A")
        assert reported(project, "--since", "HEAD") == [("version", "3.2", "3.3")]

    def test_a_note_outside_git_needs_only_that_it_once_held(self, project, repo):
        repo.commit({".nvmrc": "18\n"})
        repo.commit({".nvmrc": "22\n"})
        project.write(".memtui/memory/stack.md", "Runs on Node 18, never on Node 16.\n")
        assert reported(project) == [("version", "18", "22")]


class TestDependencies:
    @pytest.mark.parametrize(
        ("path", "template", "old", "new", "line"),
        [
            (
                "package.json",
                package(devDependencies={"%s": "1"}),
                "jest",
                "vitest",
                "Tests run with Jest.",
            ),
            (
                "package.json",
                package(dependencies={"%s": "1"}),
                "@acme/old-sdk",
                "@acme/sdk",
                "Import `@acme/old-sdk/x`.",
            ),
            ("requirements/base.txt", "%s==1.0\n", "alembic", "yoyo", "Migrations use Alembic."),
            (
                ".config/dotnet-tools.json",
                package(tools={"%s": {}}),
                "csharpier",
                "fantomas",
                "`dotnet csharpier .`",
            ),
            ("requirements.txt", "%s==1.0\n", "mypy", "pyright", "- **mypy** checks the types"),
            ("go.mod", "require x.example/a/%s v1.0.0\n", "logrus", "zap", "Log through `logrus`."),
            (
                "Cargo.toml",
                '[dependencies]\n%s = "1"',
                "async-std",
                "tokio",
                "The runtime is async-std.",
            ),
            ("build.gradle", "api 'org.acme:%s:1.0'", "gson", "moshi", "We use Gson for JSON."),
            ("Gemfile", "gem '%s'\n", "sidekiq", "solid_queue", "Jobs go through Sidekiq."),
            (
                "A.csproj",
                '<P><PackageReference Include="%s"/></P>',
                "Moq",
                "NSubstitute",
                "Mock with Moq.",
            ),
        ],
    )
    def test_its_successor_is_suggested(self, project, repo, path, template, old, new, line):
        repo.commit({path: template % old, "CLAUDE.md": f"{line}\n"})
        repo.commit({path: template % new})
        ((kind, cited, suggestion),) = reported(project)
        assert (kind, cited.lower(), suggestion) == ("dependency", old.lower(), new)

    @pytest.fixture
    def dropped(self, project, repo):
        """The findings about a line, once `black` and `requests` are dropped and other files are
        added.
        """

        def run(line, files=None):
            repo.commit({"requirements.txt": "black\nrequests\nruff\n", "CLAUDE.md": f"{line}\n"})
            repo.commit({"requirements.txt": "ruff\n", **(files or {})})
            return reported(project)

        return run

    @pytest.mark.parametrize(
        "line", ["- Format: Black", "- **Format:** Black (strict)", "- Black for formatting"]
    )
    def test_an_entry_in_a_list_of_the_stack_is_a_name(self, dropped, line):
        assert dropped(line) == [("dependency", "Black", None)]

    @pytest.mark.parametrize(
        ("path", "template", "old", "product"),
        [
            ("Gemfile", 'gem "%s"\n', "rspec-rails", "RSpec"),
            ("build.gradle", "api 'org.acme:%s:1.0'", "flyway-core", "Flyway"),
            (
                "A.csproj",
                '<P><PackageReference Include="%s" /></P>',
                "Serilog.AspNetCore",
                "Serilog",
            ),
            ("package.json", package(dependencies={"%s": "1"}), "@prisma/client", "Prisma"),
        ],
    )
    def test_a_product_goes_with_its_last_package(
        self, project, repo, path, template, old, product
    ):
        repo.commit({path: template % old, "CLAUDE.md": f"We use {product}.\n"})
        repo.commit({path: template % f"new{product}"})
        assert reported(project) == []
        repo.commit({path: template % "other"})
        assert [found[:2] for found in reported(project)] == [("dependency", product)]

    @pytest.mark.parametrize(
        "line",
        [
            "Formatting: black + ruff",
            "```sh\nblack src\n```",
            "Try `black src`.",
            "Try `python -m black`.",
        ],
    )
    def test_an_ordinary_word_counts_where_it_is_a_name(self, dropped, line):
        assert dropped(line) == [("dependency", "black", None)]

    @pytest.mark.parametrize(
        "line",
        [
            "Pull requests need a review.",
            "Black text is easier to read.",
            "- Note: Requests are retried.",
            "Never use `black` here.",
            "Ruff prints its requests in black ink.",
            "We launch `black` through uvx.",
            "Run `uvx black` first. `black` needs no set-up.",
            "We replaced `black` in May.",
        ],
    )
    def test_english_and_rules_against_it_are_left(self, dropped, line):
        assert dropped(line) == []

    @pytest.mark.parametrize(
        "files",
        [
            {"tools/requirements.txt": "black\n"},
            {"requirements.txt": "black-nb\n"},
            {"Makefile": "fmt:\n\tuvx black .\n"},
            {"src/black.py": "x = 1\n"},
        ],
    )
    def test_one_that_is_still_declared_run_or_a_files_name_is_left(self, dropped, files):
        assert dropped("Format with `black`.", files) == []

    def test_a_comment_does_not_keep_it_alive(self, dropped):
        files = {"requirements.txt": "ruff  # as strict as black was\n"}
        assert dropped("Format with `black`. Do not skip it.", files) == [
            ("dependency", "black", None)
        ]

    def test_a_manifest_that_cannot_be_read_has_dropped_nothing(self, project, repo):
        repo.commit(
            {
                "package.json": package(dependencies={"left-pad": "1"}),
                "CLAUDE.md": "Use left-pad.\n",
            }
        )
        repo.commit({"package.json": "{ <<<<<<<"})
        assert reported(project) == []

    def test_a_line_written_after_the_removal_is_left(self, project, repo):
        repo.commit({"requirements.txt": "black\nruff\n"})
        repo.commit({"requirements.txt": "ruff\n"})
        repo.commit({"CLAUDE.md": "The other team formats with `black`.\n"})
        assert reported(project) == []
