"""Dotted paths into a recipe, such as `reactions.propagation.rate`."""

from typing import Any

from polysim.errors import RecipeError, unknown


def locate(data: Any, path: str, *, must_exist: bool = True) -> tuple[Any, str | int]:
    """Follows a dotted path.

    Args:
        data: a recipe as a dict.
        path: in a list, a part is a number or a `name`.
        must_exist: if False, a missing last key is added, as is a missing section such as `stop`.

    Returns:
        The dict or the list that holds the value, and its key there.

    Raises:
        RecipeError: if a part of the path is not there.
    """
    keys = _keys(data)
    # A name may itself hold dots, so the longest one that fits wins.
    cuts = [len(path), *(i for i in range(len(path) - 1, 0, -1) if path[i] == ".")]
    head = next((path[:cut] for cut in cuts if path[:cut] in keys), None)
    if head is None:
        head = path.partition(".")[0]
        is_new_table = head != path and head in ("stop", "reactor", "generate", "info")
        if must_exist or not isinstance(data, dict) or not (head == path or is_new_table):
            raise RecipeError(unknown("name", head, keys))
        keys[head] = head
        data[head] = {}
    if head == path:
        return data, keys[head]
    return locate(data[keys[head]], path[len(head) + 1 :], must_exist=must_exist)


def _keys(data: Any) -> dict[str, str | int]:
    if isinstance(data, dict):
        return {key: key for key in data}
    if not isinstance(data, list):
        raise RecipeError("the path goes on past a single value")
    names = {
        row["name"]: i for i, row in enumerate(data) if isinstance(row, dict) and "name" in row
    }
    return {**names, **{str(i): i for i in range(len(data))}}
