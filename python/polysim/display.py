"""Short tables of facts, for terminals and notebooks."""

import math
from html import escape

Rows = list[tuple[str, str]]


class Facts:
    """Gives a class its `repr` and its look in a notebook."""

    def facts(self) -> Rows:
        """Describes it for people.

        Returns:
            Pairs of a label and a text, as they are printed.
        """
        raise NotImplementedError

    def __repr__(self) -> str:
        return as_text(self.facts())

    def _repr_html_(self) -> str:
        left = 'style="text-align:left"'
        rows = (
            f"<tr><th {left}>{escape(name)}</th><td {left}>{escape(value)}</td></tr>"
            for name, value in self.facts()
        )
        return f'<table class="tex2jax_ignore mathjax_ignore">{"".join(rows)}</table>'


def as_text(rows: Rows) -> str:
    """Lays facts out for a terminal.

    Args:
        rows: pairs of a label and a text.

    Returns:
        A line for each, with the texts aligned.
    """
    width = max(len(name) for name, _ in rows)
    return "\n".join(f"{name:<{width}}  {value}" for name, value in rows)


def listed(items: list[str], most: int = 8) -> str:
    """Joins names for a message.

    Args:
        items: the names.
        most: how many are spelled out; the rest are only counted.

    Returns:
        The names with commas, or "none".
    """
    more = [f"and {len(items) - most} more"] if len(items) > most else []
    return ", ".join(items[:most] + more) or "none"


def _decimals(error: float, most: int) -> int:
    """How many decimals a number with this standard `error` supports, up to the `most`.

    The last digit is the first that is uncertain. A negative answer rounds to tens, and so on.
    """
    return min(most, -math.floor(math.log10(error / 3))) if 0 < error < math.inf else most


def rounded_to(value: float, error: float, most: int = 12) -> str:
    """Prints a number with the digits that its standard error supports.

    Args:
        value: the number.
        error: its standard error; 0 if it is exact.
        most: decimals.

    Returns:
        The text.
    """
    if not error > 1e-9 * abs(value) and most == 12:
        return f"{value:,.9g}"
    places = _decimals(error, most)
    if places > 7 or abs(value) > 1e10:
        exponent = math.floor(math.log10(abs(value) or error))
        return f"{value:.{max(places + exponent, 0)}e}"
    return f"{round(value, places):,.{max(places, 0)}f}"


def with_error(value: float, error: float) -> str:
    """Prints a number with its standard error.

    Args:
        value: the number.
        error: its standard error, which is left out if it is 0.

    Returns:
        The text.

    Examples:
        >>> with_error(1243.7, 31.0)
        '1,240 ± 30'
    """
    if not error > 1e-9 * abs(value):
        return rounded_to(value, error)
    return f"{rounded_to(value, error)} ± {rounded_to(error, error)}"
