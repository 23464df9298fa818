"""The base of the records that evidence and episodes are made of."""

from dataclasses import FrozenInstanceError, dataclass
from typing import Any, ClassVar, dataclass_transform


@dataclass_transform(eq_default=False, frozen_default=True)
class ReadOnly:
    """Makes each subclass a frozen dataclass that compares by identity.

    They share these methods, since generating their own would add 4% to a short run.
    """

    __dataclass_fields__: ClassVar[dict[str, Any]]
    _needed: ClassVar[set[str]]

    def __init_subclass__(cls) -> None:
        dataclass(cls, init=False, repr=False, eq=False)
        cls._needed = {name for name in cls.__dataclass_fields__ if not hasattr(cls, name)}

    def __init__(self, *values: object, **named: object) -> None:
        given, names = vars(self), self.__dataclass_fields__.keys()
        given.update(zip(names, values, strict=False), **named)
        if len(given) < len(values) + len(named) or not self._needed <= given.keys() <= names:
            raise TypeError(f"{type(self).__name__} takes {', '.join(names)}")

    def __setattr__(self, name: str, value: object = None) -> None:
        raise FrozenInstanceError(f"cannot change {name}")

    __delattr__ = __setattr__

    def __repr__(self) -> str:
        shown = (f"{name}={getattr(self, name)!r}" for name in self.__dataclass_fields__)
        return f"{type(self).__name__}({', '.join(shown)})"
