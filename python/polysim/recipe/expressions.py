"""Reading an expression such as "kp0 * exp(-ea / T)". It is parsed, and never run as code."""

import re
from functools import lru_cache
from typing import NamedTuple

from polysim.errors import RecipeError, unknown

MAX_LENGTH = 10_000
MAX_DEPTH = 100
NAME = r"[^\W\d]\w*"
SITE_FUNCTIONS = ("c", "conversion")
_ARGUMENTS = {"exp": 1, "log": 1, "sqrt": 1, "min": None, "max": None, "c": 1, "conversion": None}
"""How many each function takes; None for any number."""
_HINTS = {"^": "; a power is written **", ",": "; it must be a number with a decimal point"}
_TOKEN = re.compile(
    rf"(?P<number>(?:[0-9]+(?:_[0-9]+)*\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)|(?P<name>{NAME})"
    r"""|(?P<quoted>"[^"]*"|'[^']*')|(?P<sign>\*\*|\S)"""
)


class Step(NamedTuple):
    """One step of an expression in postfix order."""

    kind: str
    """"number", "name", an operator or a function."""
    text: str = ""
    sites: tuple[str, ...] = ()


@lru_cache(maxsize=4096)
def parse(text: str) -> tuple[Step, ...]:
    """Reads an expression.

    Args:
        text: as the recipe has it.

    Returns:
        Its steps, each after its operands.

    Raises:
        RecipeError: if the `text` is no expression, or is too long or too deep.
    """
    if len(text) > MAX_LENGTH:
        raise RecipeError(f"an expression can have {MAX_LENGTH:,} characters, not {len(text):,}")
    return _Parser(text).whole()


class _Parser:
    def __init__(self, text: str) -> None:
        self._text = text
        self._tokens = list(_TOKEN.finditer(text))[::-1]
        self._steps: list[Step] = []
        self._depth = 0

    def whole(self) -> tuple[Step, ...]:
        self._sum()
        if self._tokens:
            raise self._expected("an operator such as *")
        return tuple(self._steps)

    def _take(self, *signs: str) -> str | None:
        return self._tokens.pop()[0] if self._tokens and self._tokens[-1][0] in signs else None

    def _expected(self, what: str) -> RecipeError:
        if not self._tokens:
            return RecipeError(f"{self._text!r:.200} ends where {what} should come")
        token = self._tokens[-1]
        hint = _HINTS.get(token[0], "")
        return RecipeError(
            f"at character {token.start() + 1} of {self._text!r:.200}, {token[0]!r:.40} stands "
            f"where {what} should come{hint}"
        )

    def _sum(self) -> None:
        self._product()
        while sign := self._take("+", "-"):
            self._product()
            self._steps.append(Step(sign))

    def _product(self) -> None:
        self._power()
        while sign := self._take("*", "/"):
            self._power()
            self._steps.append(Step(sign))

    def _power(self) -> None:
        """As in mathematics, -x**2 is negative, and powers group from the right."""
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise RecipeError(f"an expression can be nested {MAX_DEPTH} deep, and this is deeper")
        if sign := self._take("+", "-"):
            self._steps.append(Step("number", "0"))
            self._power()
            self._steps.append(Step(sign))
        else:
            self._operand()
            if self._take("**"):
                self._power()
                self._steps.append(Step("**"))
        self._depth -= 1

    def _operand(self) -> None:
        if self._take("("):
            self._sum()
            return self._close()
        if not self._tokens or (kind := self._tokens[-1].lastgroup) not in ("number", "name"):
            raise self._expected("a number, a name or a bracket")
        word = self._tokens.pop()[0]
        if kind == "name" and self._take("("):
            return self._call(word)
        self._steps.append(Step(str(kind), word))

    def _call(self, function: str) -> None:
        if function not in _ARGUMENTS:
            raise RecipeError(unknown("function", function, _ARGUMENTS))
        sites: list[str] = []
        count = 0
        while not count or self._take(","):
            count += 1
            if function in SITE_FUNCTIONS:
                sites.append(self._site())
                continue
            self._sum()
            if count > 1 or _ARGUMENTS[function]:
                self._steps.append(Step(function))
        self._close()
        if count != (_ARGUMENTS[function] or count):
            raise RecipeError(f"{function} takes one argument, not {count}")
        if sites:
            self._steps.append(Step(function, sites=tuple(sites)))

    def _site(self) -> str:
        if not self._tokens or (kind := self._tokens[-1].lastgroup) not in ("name", "quoted"):
            raise self._expected("a site type, in quotes unless it is one word,")
        word = self._tokens.pop()[0]
        return word[1:-1] if kind == "quoted" else word

    def _close(self) -> None:
        if not self._take(")"):
            raise self._expected("a closing bracket")
