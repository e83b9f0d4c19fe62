"""A list whose items are made when they are first asked for."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from typing_extensions import Self

_Item = TypeVar("_Item")


class LazyList(list[_Item]):
    """The list's own storage stays empty until something changes it, and then holds every item."""

    _places: range | None = None
    """What to ask `_make` for, while the storage is empty."""
    _make: Callable[[int], _Item]

    @classmethod
    def of(cls, count: int, make: Callable[[int], _Item]) -> "Self":
        made = cls()
        vars(made).update(_places=range(count), _make=cache(make))
        return made

    def __len__(self) -> int:
        return super().__len__() if self._places is None else len(self._places)

    def __iter__(self) -> Iterator[_Item]:
        return super().__iter__() if self._places is None else map(self._make, self._places)

    def __reversed__(self) -> Iterator[_Item]:
        yield from self[::-1]

    def __getitem__(self, key: Any) -> Any:
        if self._places is None:
            found = super().__getitem__(key)
            return type(self)(found) if isinstance(key, slice) else found
        if not isinstance(key, slice):
            return self._make(self._places[key])
        part: LazyList[_Item] = type(self)()
        vars(part).update(vars(self), _places=self._places[key])
        return part

    def __radd__(self, other: Iterable[Any]) -> list[Any]:
        return [*other, *self] if isinstance(other, list) else NotImplemented

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (list(self),)

    def _fill(self) -> None:
        if self._places is not None:
            list.extend(self, iter(self))
            vars(self).clear()


def _plain(value: Any) -> Any:
    return list(value) if isinstance(value, LazyList) else value


def _delegate(name: str, changes: bool) -> None:
    def method(self: LazyList[Any], *arguments: Any, **keywords: Any) -> Any:
        if changes:
            self._fill()
        whole = self if changes else list(self)
        return getattr(list, name)(whole, *map(_plain, arguments), **keywords)

    setattr(LazyList, name, method)


# The rest of list's methods, which go straight to its storage.
for _name in ("contains", "eq", "ne", "lt", "le", "gt", "ge", "add", "mul", "rmul", "repr"):
    _delegate(f"__{_name}__", changes=False)
for _name in ("copy", "count", "index"):
    _delegate(_name, changes=False)
for _name in ("setitem", "delitem", "iadd", "imul"):
    _delegate(f"__{_name}__", changes=True)
for _name in ("append", "clear", "extend", "insert", "pop", "remove", "reverse", "sort"):
    _delegate(_name, changes=True)
