"""A package's public names, each imported when it is first used."""

import re
from collections.abc import Callable
from importlib import import_module


def lazy_exports(package: str, init_file: str) -> tuple[list[str], Callable[[str], object]]:
    """A package's `__all__` and `__getattr__`, for the names that its `__init__.py` imports under `if TYPE_CHECKING`.

    Type checkers and the running program thus share one list. It is read as text, since `ast` is slow to import.
    """
    with open(init_file, encoding="utf-8") as file:
        imports = re.findall(r"\n    from (\S+) import (\([^)]*|.*)", file.read())
    modules = {name: module for module, names in imports for name in re.findall(r"\w+", names)}

    def find(name: str) -> object:
        if name not in modules:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(modules[name]), name)

    return sorted(modules), find
