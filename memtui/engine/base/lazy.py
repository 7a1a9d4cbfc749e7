"""A package's public names, each imported when it is first used."""

from collections.abc import Callable
from importlib import import_module


def lazy_exports(package: str, exports: dict[str, str]) -> tuple[list[str], Callable[[str], object]]:
    """The package's `__all__` and `__getattr__`. `exports` gives each module's names, separated by spaces."""
    homes = {name: module for module, names in exports.items() for name in names.split()}

    def find(name: str) -> object:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(f".{homes[name]}", package), name)

    return sorted(homes), find
