"""What the dataclasses that every command loads have in common."""

from dataclasses import Field, fields
from typing import Any, ClassVar


class Record:
    """The usual `==` and `repr`, for a dataclass that is declared with `eq=False, repr=False`.

    `dataclass` would compile both anew for each class, which costs a search or a hook several milliseconds.
    """

    __slots__ = ()
    __dataclass_fields__: ClassVar[dict[str, Field[Any]]]

    def __eq__(self, other: object) -> bool:
        if type(other) is not type(self):
            return NotImplemented
        names = [field.name for field in fields(self) if field.compare]
        return [getattr(self, name) for name in names] == [getattr(other, name) for name in names]

    def __repr__(self) -> str:
        shown = (f"{field.name}={getattr(self, field.name)!r}" for field in fields(self) if field.repr)
        return f"{type(self).__qualname__}({', '.join(shown)})"


class _Extensible(Record):
    __slots__ = ("__dict__", "__weakref__")


class SlottedRecord(_Extensible):
    """For a public dataclass that has slots to save memory: `vars`, weak references and new attributes still work."""

    __slots__ = ()

    @property
    def __dict__(self) -> dict[str, Any]:  # type: ignore[override]
        return {field.name: getattr(self, field.name) for field in fields(self)} | super().__dict__

    def __getstate__(self) -> tuple[None, dict[str, Any]]:
        """In this form `copy` and `pickle` restore with `setattr`. They cannot write to `__dict__`, which is a copy."""
        return None, vars(self)
