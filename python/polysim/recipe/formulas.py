"""A recipe's parameters, rate laws and volume, as the engine's one table of terms."""

import graphlib
import math
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from polysim import _core
from polysim.errors import RecipeError, located, unknown
from polysim.recipe.expressions import NAME, Step, parse
from polysim.recipe.schema import Arrhenius, Reaction, Spec
from polysim.recipe.validation import check_conversion_sites, check_known

GAS_CONSTANT = 8.314462618e-3  # kJ/(mol K)
MAX_TERMS = 200_000
_OF_REACTANTS = {
    "n1": "a reactant",
    "n2": "a second reactant",
    "d": "a distance",
}
_RESERVED = ("t", "T", *_OF_REACTANTS)
_UNARY = ("exp", "log", "sqrt", "positive")
_VOLUME = "reactor.volume"


class Term(NamedTuple):
    """A row of the table."""

    number: int
    depth: int
    reads: frozenset[str] = frozenset()
    """Which of n1, n2 and d."""


Value = float | Term
"""What does not change as a run goes on is worked out at once."""


class Formulas:
    """A recipe's expressions, worked out as far as they are constant.

    Terms that are equal are kept once, so laws share the work on their common parameters.

    Args:
        spec: the recipe, as its file describes it.

    Raises:
        RecipeError: with its place, for an expression that cannot be used.
    """

    def __init__(self, spec: Spec) -> None:
        self._spec = spec
        self._site_numbers = {site: i for i, site in enumerate(spec.site_types)}
        self._terms: dict[tuple[str, int, int, float], Term] = {}
        self._conversions: dict[tuple[int, ...], int] = {}
        self._names: dict[int, str] = {}
        self.parameters: dict[str, Value] = {}
        self.volume: Value = 1.0
        """Relative to the start, with what the feeds have brought."""
        self.reads_temperature = False
        if spec.parameters or spec.reactor.volume != 1 or any(f.volume for f in spec.feeds):
            self._define_names()
        self.coefficients = []
        """For each reaction, in the recipe's own units."""
        self.reverses = []
        """For each reaction, as in `rates`."""
        for number, reaction in enumerate(spec.reactions):
            known = ["n1", "n2"][: reaction.reactants] + ["d"] * (reaction.distance is not None)
            with located(f"reactions.{number}.rate"):
                self.coefficients.append(_reading(self._coefficient(reaction.rate), known))
            reverse: Value = 0.0
            if reaction.reverse:
                with located(f"reactions.{number}.reverse"):
                    reverse = _reading(self._coefficient(reaction.reverse), ["n1"])
            self.reverses.append(
                (reverse, -1) if isinstance(reverse, float) else (1, reverse.number)
            )
        self.rates = list(map(self._diluted, spec.reactions, self.coefficients))
        """For each reaction, a constant and the term by which it is multiplied, or -1."""

    def compiled(self, molecules_per_molar: float) -> _core.Formulas:
        """Hands the terms to the engine.

        Args:
            molecules_per_molar: how many molecules 1 mol/L is at the start.

        Returns:
            The engine's table, which is empty if every rate is constant.
        """
        temperature = self._spec.reactor.temperature
        is_used = isinstance(self.volume, Term) or any(
            law >= 0 for _, law in [*self.rates, *self.reverses]
        )
        return _core.Formulas(
            terms=[
                (name, a, b, value / molecules_per_molar if name == "c" else value)
                for name, a, b, value in (self._terms if is_used else ())
            ],
            conversions=list(self._conversions),
            programme=temperature if isinstance(temperature, tuple) else (),
            names=list(self._names.items()) * is_used,
            volume=self.volume.number if isinstance(self.volume, Term) else -1,
        )

    def _define_names(self) -> None:
        given = {f"parameters.{name}": text for name, text in self._spec.parameters.items()}
        given[_VOLUME] = self._spec.reactor.volume
        needs = {}
        for place, text in given.items():
            with located(place):
                name = place.partition(".")[2]
                if name in _RESERVED or not re.fullmatch(NAME, name):
                    raise RecipeError(f"a name is one word, and none of {', '.join(_RESERVED)}")
                steps = parse(text) if isinstance(text, str) else ()
            used = (_VOLUME if step.kind == "c" else f"parameters.{step.text}" for step in steps)
            needs[place] = [other for other in used if other in given]
        try:
            order = list(graphlib.TopologicalSorter(needs).static_order())
        except graphlib.CycleError as error:
            circle = error.args[1][::-1]
            hint = "; c() divides by the volume" * (_VOLUME in circle)
            raise RecipeError(
                f"{circle[0]}: is in a circle: {' needs '.join(circle[:12])}{hint}"
            ) from None
        for place in order:
            with located(place):
                value = self._value(given[place])
                if place == _VOLUME:
                    self.volume = self._with_feeds(_reading(value, []))
                elif isinstance(value, float) and not math.isfinite(value):
                    raise RecipeError("is infinite or not a number")
                else:
                    name = place.partition(".")[2]
                    self.parameters[name] = self._named(value, name)

    def _with_feeds(self, volume: Value) -> Value:
        if any(feed.volume for feed in self._spec.feeds):
            volume = self._apply("+", volume, self._term("fed volume"))
        if isinstance(volume, float) and not 0 < volume < math.inf:
            raise RecipeError(f"must be above 0, not {volume:g}")
        return self._named(self._apply("positive", volume, volume), "volume")

    def _coefficient(self, rate: Arrhenius | float | str) -> Value:
        if not isinstance(rate, Arrhenius):
            value = self._value(rate)
            if isinstance(value, float) and not 0 <= value < math.inf:
                raise RecipeError(f"comes to {value:g}, and must be finite and not negative")
            return value
        for kelvin in self._spec.reactor.temperatures:
            if abs(rate.ea / (GAS_CONSTANT * kelvin)) > 300:
                raise RecipeError(
                    f"ea = {rate.ea:g} at {kelvin:g} K gives no usable rate; ea is in kJ/mol and "
                    "the temperature in kelvin"
                )
        exponent = self._apply("/", -rate.ea / GAS_CONSTANT, self._temperature())
        return rate.a and self._apply("*", rate.a, self._apply("exp", exponent, exponent))

    def _diluted(self, reaction: Reaction, coefficient: Value) -> tuple[float, int]:
        volume = self.volume if reaction.is_second_order else 1.0
        constant, law = (coefficient, 1.0) if isinstance(coefficient, float) else (1.0, coefficient)
        if isinstance(volume, float):
            return constant / volume, law.number if isinstance(law, Term) else -1
        return constant, self._row(self._apply("/", law, volume)).number

    def _value(self, expression: float | str) -> Value:
        if not isinstance(expression, str):
            return float(expression)
        stack: list[Value] = []
        for step in parse(expression):
            if step.text or step.sites:
                stack.append(self._operand(step))
                continue
            last = stack.pop()
            stack.append(self._apply(step.kind, last if step.kind in _UNARY else stack.pop(), last))
        return stack[0]

    def _operand(self, step: Step) -> Value:
        if step.kind == "number":
            return float(step.text)
        if step.sites:
            return self._named(self._of_sites(step), f"{step.kind}({', '.join(step.sites)})")
        if step.text in self.parameters:
            return self.parameters[step.text]
        built_in: dict[str, Callable[[], Value]] = {
            "t": lambda: self._term("t"),
            "T": self._temperature,
        }
        if step.text in built_in:
            self.reads_temperature |= step.text == "T"
            return built_in[step.text]()
        if step.text in _OF_REACTANTS:
            return self._named(self._term(step.text), step.text)
        if step.text in self._site_numbers:
            raise RecipeError(f'"{step.text}" is a site type; write c({step.text}) for its amount')
        raise RecipeError(unknown("name", step.text, [*self._spec.parameters, *_RESERVED]))

    def _of_sites(self, step: Step) -> Value:
        if step.kind == "c":
            check_known("c", "site type", step.sites, self._site_numbers)
            return self._apply(
                "/", self._term("c", self._site_numbers[step.sites[0]], value=1.0), self.volume
            )
        check_conversion_sites("conversion", step.sites, self._spec)
        types = tuple(sorted({self._site_numbers[site] for site in step.sites}))
        return self._term("conversion", self._conversions.setdefault(types, len(self._conversions)))

    def _temperature(self) -> Value:
        temperature = self._spec.reactor.temperature
        if temperature is None:
            raise RecipeError("T needs reactor.temperature, in kelvin")
        return self._named(self._term("T"), "T") if isinstance(temperature, tuple) else temperature

    def _named(self, value: Value, name: str) -> Value:
        if isinstance(value, Term):
            self._names.setdefault(value.number, name)
        return value

    def _apply(self, operation: str, a: Value, b: Value) -> Value:
        if isinstance(a, float) and isinstance(b, float):
            return _core.calculate(operation, a, b)
        if b == 1 and operation in ("*", "/"):
            return a
        # A square is never negative, which bounds on two factors would not show.
        operation, b = ("**", 2.0) if operation == "*" and a == b else (operation, b)
        operands = self._row(a), self._row(b)
        return self._term(operation, operands[0].number, operands[1].number, operands=operands)

    def _row(self, value: Value) -> Term:
        return value if isinstance(value, Term) else self._term("constant", value=value)

    def _term(
        self, name: str, a: int = 0, b: int = 0, value: float = 0, operands: Sequence[Term] = ()
    ) -> Term:
        depth = 1 + max((operand.depth for operand in operands), default=0)
        if depth > _core.MAX_FORMULA_DEPTH:
            raise RecipeError(
                f"with its parameters, it is over {_core.MAX_FORMULA_DEPTH:,} operations deep"
            )
        if len(self._terms) >= MAX_TERMS:
            raise RecipeError(f"a recipe's expressions can have {MAX_TERMS:,} terms in all")
        reads = frozenset({name} & _OF_REACTANTS.keys()).union(*(one.reads for one in operands))
        return self._terms.setdefault((name, a, b, value), Term(len(self._terms), depth, reads))


def _reading(value: Value, known: Sequence[str]) -> Value:
    """The `value`, if it reads no more of its reactants than is `known` there."""
    for name in sorted(value.reads.difference(known)) if isinstance(value, Term) else ():
        raise RecipeError(f"reads {name}, but there is no such thing here as {_OF_REACTANTS[name]}")
    return value
