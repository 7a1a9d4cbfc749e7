"""What a manifest or a toolchain file declares. It is parsed or read as text, and never run."""

import json
import re
import tomllib
from collections.abc import Callable, Iterator
from typing import Any, Literal, NamedTuple
from xml.etree import ElementTree

#: A `toolchain` is what the project needs at least. A `pin` is only the version in use: that of a
#: version file, an image, a locked package or a build file's variable.
Role = Literal["package", "toolchain", "dependency", "pin", "program"]


class Declaration(NamedTuple):
    role: Role
    name: str
    #: The version or range as it is written. It may be empty.
    requirement: str = ""


_Reader = Callable[[str], Iterator[Declaration]]

_PYTHON_REQUIREMENT = re.compile(r"\s*([A-Za-z][\w.-]*)\s*(?:\[[^\]]*\])?\s*\(?([<>=!~][^;#)]*)?")
_GO_REQUIREMENT = re.compile(r"(?m)^(?:require)?[ \t]+([\w.-]+\.\w+/\S+) v(\S+)([^\n]*)")
_GRADLE_DEPENDENCY = re.compile(
    r"""["']([\w.-]+\.[\w-]+:[\w.-]+|junit:junit)(?::([^"':@]+))?["':@]"""
)
_GRADLE_PLUGIN = re.compile(r"""\b(id|kotlin)[ (]+["']([\w.-]+)["']\)? +version[ (]+["']([^"']+)""")
_GRADLE_JAVA = re.compile(
    r"(?:JavaLanguageVersion\.of\(|jvmToolchain\(|sourceCompatibility\s*=\s*[\"']?)"
    r"(?:JavaVersion\.VERSION_)?(?:1[._])?(\d+)"
)
_VERSION_VARIABLE = re.compile(r"""\b([A-Za-z][\w-]*?)[._-]?[Vv]ersion\s*=\s*["']?(\d[\w.-]*)""")
_QUOTED = r"""["']([^"'\n]+)["']"""
_GEM = re.compile(rf"(?m)^\s*(?:gem|\w+\.add_\w*dependency)[ (]+{_QUOTED}(?:\s*,\s*{_QUOTED})?")
_IMAGE = re.compile(
    r"""(?mi)^\s*(?:FROM(?: +--\S+)*|image:) +["']?(?:\S+/)?([\w-]+):v?(\d[\d.]*)"""
)
_MAVEN_JAVA = ("java.version", "maven.compiler.release", "maven.compiler.source", "release")


def is_manifest(path: str) -> bool:
    return _ANY_NAME.fullmatch(_name_of(path)) is not None


def _name_of(path: str) -> str:
    """The name that picks a file's reader. `requirements/dev.txt` is `requirements-dev.txt`."""
    folder, _, name = path.rpartition("/")
    if folder.rpartition("/")[2] == "requirements" and name.endswith((".txt", ".in")):
        return f"requirements-{name}"
    return name


def declarations_in(path: str, data: bytes) -> list[Declaration] | None:
    """What a manifest declares. None if it cannot be parsed, as in the middle of a merge."""
    name = _name_of(path)
    read = next(reader for pattern, reader in _READERS.items() if re.fullmatch(pattern, name))
    encoding = "utf-16" if data.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig"
    try:
        return list(read(data.decode(encoding, errors="replace").replace("\r\n", "\n")))
    except (ValueError, ElementTree.ParseError, RecursionError):
        return None


def _table(value: object, *keys: str) -> dict[str, Any]:
    """The mapping below these keys, or an empty one: a manifest may hold anything."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def _strings(value: object) -> list[str]:
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []


def _requirement(value: object) -> str:
    """A version that is given alone, or as `{version = "1.2"}`."""
    if isinstance(value, dict):
        value = value.get("version")
    return value if isinstance(value, str) else ""


def _all(role: Role, table: dict[str, Any]) -> Iterator[Declaration]:
    return (Declaration(role, name, _requirement(value)) for name, value in table.items())


def _package(table: dict[str, Any]) -> Iterator[Declaration]:
    if isinstance(name := table.get("name"), str):
        yield Declaration("package", name, _requirement(table.get("version")))


def _version_file(tool: str) -> _Reader:
    """The reader of a file such as `.nvmrc`, which holds one version."""

    def read(text: str) -> Iterator[Declaration]:
        if found := re.search(r"(?m)^\s*(?:[a-z]+-|v)?(\d[\d.]*)", text):
            yield Declaration("pin", tool, found[1])

    return read


# JavaScript


def _package_json(text: str) -> Iterator[Declaration]:
    manifest = _table(json.loads(text))
    yield from _package(manifest)
    for key in ("dependencies", "devDependencies", "peerDependencies", "optionalDependencies"):
        yield from _all("dependency", _table(manifest, key))
    for key in ("engines", "volta"):
        yield from _all("toolchain", _table(manifest, key))
    if manager := re.match(r"(\w+)@([\d.]+)", _requirement(manifest.get("packageManager"))):
        yield Declaration("toolchain", manager[1], manager[2])
    if isinstance(manifest.get("bin"), str):
        yield Declaration("program", str(manifest.get("name")).rpartition("/")[2])
    yield from (Declaration("program", name) for name in _table(manifest, "bin"))


def _pnpm_catalog(text: str) -> Iterator[Declaration]:
    for name, requirement in re.findall(
        r"""(?m)^ +["']?([@\w./-]+)["']?: +["']?([\^~>=]*\d\S*?)["']?$""", text
    ):
        yield Declaration("dependency", name, requirement)


# Python


def _python_requirements(lines: list[str]) -> Iterator[Declaration]:
    for line in lines:
        found = _PYTHON_REQUIREMENT.match(line)
        if found and not line[found.end(1) :].startswith(("+", ":", "/")):  # an address or a path
            yield Declaration("dependency", found[1], (found[2] or "").strip())


def _requirements_txt(text: str) -> Iterator[Declaration]:
    return _python_requirements(text.split("\n"))


def _pyproject(text: str) -> Iterator[Declaration]:
    manifest = tomllib.loads(text)
    project = _table(manifest, "project")
    yield from _package(project)
    if python := _requirement(project.get("requires-python")):
        yield Declaration("toolchain", "python", python)
    lists = [
        project.get("dependencies"),
        *_table(project, "optional-dependencies").values(),
        *_table(manifest, "dependency-groups").values(),
        *_table(manifest, "tool", "pdm", "dev-dependencies").values(),
        _table(manifest, "tool", "uv").get("dev-dependencies"),
        _table(manifest, "build-system").get("requires"),
    ]
    yield from _python_requirements([line for lines in lists for line in _strings(lines)])
    poetry = _table(manifest, "tool", "poetry")
    yield from _package(poetry)
    tables = [_table(poetry, "dependencies"), _table(poetry, "dev-dependencies")]
    tables += [_table(group, "dependencies") for group in _table(poetry, "group").values()]
    for table in tables:
        for name, value in table.items():
            yield Declaration(
                "toolchain" if name == "python" else "dependency", name, _requirement(value)
            )
    for name in (*_table(project, "scripts"), *_table(poetry, "scripts")):
        yield Declaration("program", name)


def _pipfile(text: str) -> Iterator[Declaration]:
    manifest = tomllib.loads(text)
    for key in ("packages", "dev-packages"):
        yield from _all("dependency", _table(manifest, key))
    if python := _requirement(_table(manifest, "requires").get("python_version")):
        yield Declaration("toolchain", "python", python)


def _setuptools(text: str) -> Iterator[Declaration]:
    """What `setup.py` or `setup.cfg` declares."""
    if python := re.search(r"""python_requires\s*=\s*["']?([^"'\n]+)""", text):
        yield Declaration("toolchain", "python", python[1])
    for items in re.findall(
        r"""(?:install_requires|tests_require)\s*=\s*\[((?>"[^"]*"|'[^']*'|[^]"'])*+)""", text
    ):
        yield from _python_requirements(re.findall(_QUOTED, items))
    for block in re.findall(r"(?m)^install_requires *=((?:\n[ \t]+.*)+)", text):
        yield from _python_requirements(block.split("\n"))
    for name in re.findall(r"""(?m)(?:^[ \t]+|["'])([\w-]+) *= *[\w.]+:\w+["']?,?\]?,?$""", text):
        yield Declaration("program", name)


# Go and Rust


def _go_mod(text: str) -> Iterator[Declaration]:
    for version in re.findall(r"(?m)^(?:go |toolchain go)(\d[\d.]*)", text):
        yield Declaration("toolchain", "go", version)
    for name, version, comment in _GO_REQUIREMENT.findall(text):
        yield Declaration("pin" if "indirect" in comment else "dependency", name, version)
    if module := re.search(r"(?m)^module \S*?([\w.-]+)(?:/v\d+)?$", text):
        yield Declaration("program", module[1])


def _cargo(text: str) -> Iterator[Declaration]:
    manifest = tomllib.loads(text)
    workspace = _table(manifest, "workspace")
    for package in (_table(manifest, "package"), _table(workspace, "package")):
        yield from _package(package)
        if version := _requirement(package.get("rust-version")):
            yield Declaration("toolchain", "rust", version)
        if edition := _requirement(package.get("edition")):
            yield Declaration("toolchain", "edition", edition)
    for owner in (manifest, workspace, *_table(manifest, "target").values()):
        for key in ("dependencies", "dev-dependencies", "build-dependencies"):
            yield from _all("dependency", _table(owner, key))
    binaries = manifest.get("bin")
    if not isinstance(binaries, list):
        binaries = [manifest.get("package")]
    for target in binaries:
        if isinstance(name := _table(target).get("name"), str):
            yield Declaration("program", name)


def _rust_toolchain(text: str) -> Iterator[Declaration]:
    if found := re.search(r"""(?m)^(?:channel *= *["'])?(\d[\d.]*)""", text):
        yield Declaration("pin", "rust", found[1])


# The JVM


def _xml(text: str) -> ElementTree.Element:
    """The document without namespaces.

    One with entities is refused, since they can grow without bound.
    """
    if "<!ENTITY" in text:
        raise ValueError("it declares an entity")
    root = ElementTree.fromstring(re.sub(r"^\s*<\?xml[^>]*>", "", text))
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    return root


def _pom(text: str) -> Iterator[Declaration]:
    root = _xml(text)
    properties = {child.tag: (child.text or "").strip() for child in root.iterfind("properties/*")}

    def field(element: ElementTree.Element, tag: str) -> str:
        value = (element.findtext(tag) or "").strip()
        return re.sub(r"\$\{([^}]*)\}", lambda match: properties.get(match[1], ""), value)

    yield Declaration("package", field(root, "artifactId"), field(root, "version"))
    yield Declaration("program", field(root, "artifactId"))
    for element in root.iter():
        if element.tag in ("dependency", "plugin", "parent"):
            name = f"{field(element, 'groupId')}:{field(element, 'artifactId')}"
            yield Declaration("dependency", name, field(element, "version"))
        elif element.tag in _MAVEN_JAVA and (version := field(element, ".")):
            yield Declaration("toolchain", "java", version.removeprefix("1."))
    for name, value in properties.items():
        if name.endswith(".version") and name not in _MAVEN_JAVA:
            yield Declaration("pin", name.removesuffix(".version"), value)


def _gradle(text: str) -> Iterator[Declaration]:
    """A build script, or `gradle.properties`."""
    text = re.sub(r"(?m)^\s*(?://|#).*", "", text)
    for name, version in _GRADLE_DEPENDENCY.findall(text):
        yield Declaration("dependency", name, "" if "$" in version else version)
    for function, name, version in _GRADLE_PLUGIN.findall(text):
        yield Declaration("dependency", name if function == "id" else "kotlin", version)
    for version in _GRADLE_JAVA.findall(text):
        yield Declaration("toolchain", "java", version)
    for name, version in _VERSION_VARIABLE.findall(text):
        yield Declaration("pin", name, version)
    if version := re.search(r"""(?m)^version *= *["']?(\d[\w.-]*)""", text):
        yield Declaration("package", "", version[1])
    if project := re.search(rf"rootProject\.name *= *{_QUOTED}", text):
        yield Declaration("program", project[1])


def _version_catalog(text: str) -> Iterator[Declaration]:
    catalog = tomllib.loads(text)
    versions = _table(catalog, "versions")
    yield from _all("pin", versions)
    for library in (*_table(catalog, "libraries").values(), *_table(catalog, "plugins").values()):
        if isinstance(library, str):
            name, _, version = library.rpartition(":")
            yield Declaration("dependency", name, version)
            continue
        entry = _table(library)
        name = entry.get("module") or entry.get("id") or f"{entry.get('group')}:{entry.get('name')}"
        shared = versions.get(str(_table(entry, "version").get("ref")))
        yield Declaration("dependency", str(name), _requirement(shared or entry))


def _build_wrapper(text: str) -> Iterator[Declaration]:
    if found := re.search(r"distributionUrl=.*\b(gradle|maven)-(\d[\d.]*)-\w+\.zip", text):
        yield Declaration("toolchain", found[1], found[2])


# Ruby and .NET


def _gemfile(text: str) -> Iterator[Declaration]:
    """A `Gemfile` or a gemspec."""
    for name, requirement in _GEM.findall(text):
        yield Declaration("dependency", name, requirement)
    for version in re.findall(rf"(?m)(?:^ruby |required_ruby_version *= *){_QUOTED}", text):
        yield Declaration("toolchain", "ruby", version)
    for names in re.findall(r"\.executables *(?:=|<<) *(.*)", text):
        yield from (
            Declaration("program", name) for name in re.findall(r"""["']([\w-]+)["']""", names)
        )


def _gemfile_lock(text: str) -> Iterator[Declaration]:
    """The versions that `Gemfile.lock` pins. Most gems have no other."""
    for name, version in re.findall(r"(?m)^ {4}([\w-]+) \((\d[\d.]*)", text):
        yield Declaration("pin", name, version)


def _msbuild(text: str) -> Iterator[Declaration]:
    root = _xml(text)
    for own in (
        *root.iterfind("PropertyGroup/Version"),
        *root.iterfind("PropertyGroup/VersionPrefix"),
    ):
        yield Declaration("package", "", own.text or "")
    for element in root.iter():
        value = (element.text or "").strip()
        if element.tag in ("PackageReference", "PackageVersion", "GlobalPackageReference"):
            name = element.get("Include") or element.get("Update") or ""
            yield Declaration(
                "dependency", name, element.get("Version") or element.findtext("Version") or ""
            )
        elif element.tag in ("TargetFramework", "TargetFrameworks"):
            yield from (
                Declaration("toolchain", "dotnet", version)
                for version in re.findall(r"net(\d+\.\d+)", value)
            )
        elif element.tag == "LangVersion":
            yield Declaration("toolchain", "c#", value)
        elif element.tag in ("ToolCommandName", "AssemblyName"):
            yield Declaration("program", value)


def _global_json(text: str) -> Iterator[Declaration]:
    if found := re.search(r'"version"\s*:\s*"(\d[\d.]*)', text):  # it may have comments
        yield Declaration("toolchain", "dotnet", found[1])


def _dotnet_tools(text: str) -> Iterator[Declaration]:
    return _all("dependency", _table(json.loads(text), "tools"))


# Any language


def _tool_versions(text: str) -> Iterator[Declaration]:
    """asdf's `.tool-versions`, or `.sdkmanrc`."""
    for name, version in re.findall(r"(?m)^([\w-]+)[ =]+(?:[a-z]+-)?(\d[\d.]*)", text):
        yield Declaration("pin", name, version)


def _mise(text: str) -> Iterator[Declaration]:
    return _all("pin", _table(tomllib.loads(text), "tools"))


def _images(text: str) -> Iterator[Declaration]:
    for name, version in _IMAGE.findall(text):
        yield Declaration("pin", name, version)


def _pre_commit(text: str) -> Iterator[Declaration]:
    for name in re.findall(r"(?m)^[ -]*id: +([\w-]+)", text):
        yield Declaration("dependency", name)


#: For each pattern of file names, its reader.
_READERS: dict[str, _Reader] = {
    r"package\.json": _package_json,
    r"pnpm-workspace\.yaml": _pnpm_catalog,
    r"\.nvmrc|\.node-version": _version_file("node"),
    r"\.bun-version": _version_file("bun"),
    r"pyproject\.toml": _pyproject,
    r"(?:[\w.]+[-_])?requirements(?:[-_.][\w.-]+)?\.(?:txt|in)": _requirements_txt,
    r"Pipfile": _pipfile,
    r"setup\.(?:py|cfg)": _setuptools,
    r"\.python-version": _version_file("python"),
    r"go\.mod": _go_mod,
    r"\.go-version": _version_file("go"),
    r"Cargo\.toml": _cargo,
    r"rust-toolchain(?:\.toml)?": _rust_toolchain,
    r"pom\.xml": _pom,
    r"(?:build|settings)\.gradle(?:\.kts)?|gradle\.properties": _gradle,
    r"[\w-]+\.versions\.toml": _version_catalog,
    r"(?:gradle|maven)-wrapper\.properties": _build_wrapper,
    r"\.java-version": _version_file("java"),
    r"Gemfile|[\w.-]+\.gemspec": _gemfile,
    r"Gemfile\.lock": _gemfile_lock,
    r"\.ruby-version": _version_file("ruby"),
    r"[\w.-]+\.(?:cs|fs|vb)proj|Directory\.(?:Build|Packages)\.props": _msbuild,
    r"global\.json": _global_json,
    r"dotnet-tools\.json": _dotnet_tools,
    r"\.tool-versions|\.sdkmanrc": _tool_versions,
    r"\.?mise\.toml": _mise,
    r"Dockerfile(?:\.[\w-]+)?|(?:docker-)?compose(?:\.[\w-]+)?\.ya?ml": _images,
    r"\.pre-commit-config\.yaml": _pre_commit,
}
_ANY_NAME = re.compile("|".join(_READERS))
