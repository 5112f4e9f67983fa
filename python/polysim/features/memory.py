"""What has been worked out about units so far."""

from collections import OrderedDict
from collections.abc import Callable, Mapping
from typing import TypeVar

Key = TypeVar("Key")
Value = TypeVar("Value")

MAX_UNITS = 200_000


class Memory(OrderedDict[Key, Value]):
    """A cache that, unlike `lru_cache`, can be given what another process has worked out.

    Args:
        work: Finds the value of a key that is looked up and not known.
        limit: How many values are kept. The oldest go first.
    """

    def __init__(self, work: Callable[[Key], Value], limit: int) -> None:
        super().__init__()
        self._work, self.limit = work, limit

    def __missing__(self, key: Key) -> Value:
        self.keep({key: (value := self._work(key))})
        return value

    def keep(self, values: Mapping[Key, Value]) -> None:
        """Remembers values that were found elsewhere.

        Args:
            values: By their keys.
        """
        self.update(values)
        while len(self) > self.limit:
            self.popitem(last=False)
