"""What is wanted of the next polymers: objectives, and limits on the outcomes."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from polysim.errors import PolysimError, option
from polysim.gp.data.measurements import ANSWERS, SUCCESS
from polysim.learning import ranges
from polysim.learning.targets import known_target
from polysim.tables.records import as_list

Targets = str | Sequence[str] | Mapping[str, str | float] | None
MAX_AIMS = 4
_WAYS = {"max": 1, "maximize": 1, "min": -1, "minimize": -1}
_COMPARISON = re.compile(r"(.+?)\s*(>=|<=|==|[<>=≥≤])\s*([^<>=]*)")


class Aim(NamedTuple):
    """An objective."""

    target: str
    sign: int
    """-1 if low values are best."""
    value: float | None = None
    """The value to come close to, if there is one."""

    def __str__(self) -> str:
        if self.value is not None:
            return f"{self.target} near {self.value:g}"
        return f"{'high' if self.sign > 0 else 'low'} {self.target}"


class Limit(NamedTuple):
    """A range in which an outcome must lie. Yes is above a half, and no below."""

    target: str
    low: float
    high: float
    is_yes_no: bool = False

    def __str__(self) -> str:
        if self.is_yes_no:
            return f"{self.target} = {'yes' if self.high > 1 else 'no'}"
        if math.isfinite(self.high - self.low):
            return f"{self.target} from {self.low:g} to {self.high:g}"
        return self.target + (
            f" >= {self.low:g}" if self.high == math.inf else f" <= {self.high:g}"
        )


class Wish(NamedTuple):
    """All that is wanted."""

    aims: list[Aim]
    limits: list[Limit]
    notes: list[str]
    """What was assumed, which the user should hear."""

    @property
    def targets(self) -> list[str]:
        """The outcomes that matter, the objectives first."""
        return list(
            dict.fromkeys([a.target for a in self.aims] + [own.target for own in self.limits])
        )

    @property
    def axes(self) -> list[str]:
        """Those of the `targets` that can be traded against each other."""
        answers = {limit.target for limit in self.limits if limit.is_yes_no}
        return [name for name in self.targets if name not in answers]


def read_wish(
    outcomes: Mapping[str, bool],
    target: Targets,
    require: str | Sequence[str] | None,
    minimize: bool,
) -> Wish:
    """Checks what is wanted against what a model predicts.

    Args:
        outcomes: the model's targets, each with whether it is a yes or no.
        target: as for `suggest`.
        require: likewise.
        minimize: likewise.

    Returns:
        The objectives and the limits.

    Raises:
        PolysimError: if the model lacks an outcome, or nothing could meet the limits.
    """
    parsed = [_limit(outcomes, text) for text in as_list(require)]
    limited = {name for name, _ in parsed}
    limits = [limit for _, limit in parsed if limit]
    if isinstance(target, Mapping):
        target = [f"{name}={way}" for name, way in target.items()]
    # By default, an outcome that has a limit is only kept within it.
    numbers = [name for name in outcomes if not outcomes[name]]
    texts = as_list(target) or [n for n in numbers if n not in limited] or numbers or [*outcomes]
    aims = [_aim(outcomes, text, minimize) for text in texts]
    if len({aim.target for aim in aims}) < len(aims):
        raise PolysimError("a target is named twice")
    if any(not outcomes[aim.target] for aim in aims):
        # Beside a number, a yes is not traded but required. `minimize` is about the numbers.
        answers = [
            _aim(outcomes, t, False) for t, a in zip(texts, aims, strict=True) if outcomes[a.target]
        ]
        limits += [
            _answer(a.target, a.sign > 0 if a.value is None else a.value > 0.5) for a in answers
        ]
        aims, limited = (
            [a for a in aims if not outcomes[a.target]],
            limited | {a.target for a in answers},
        )
    if len(aims) > MAX_AIMS:
        raise PolysimError(
            f"there can be {MAX_AIMS} objectives, not {len(aims)}; choose them with "
            f"{option('target')}, and put limits on the others with {option('require')}"
        )
    used = limited | {aim.target for aim in aims}
    assumed = [name for name in outcomes if outcomes[name] and name not in used]
    notes = [
        f"{name} is required to be yes; to change that, give {option('require', f'{name}=no')} or "
        f"{option('require', f'{name}=any')}"
        for name in assumed
        if name != SUCCESS
    ]
    return Wish(aims, _merged(limits + [_answer(name, True) for name in assumed]), notes)


def _parts(outcomes: Mapping[str, bool], text: str) -> tuple[str, str, str]:
    is_name = text.strip().casefold() in map(str.casefold, outcomes)
    match = None if is_name else _COMPARISON.fullmatch(text.strip())
    name, sign, value = match.groups() if match else (text, "", "")
    return known_target(outcomes, name), sign, value.strip().casefold()


def _number(text: str, whole: str, forms: str) -> float:
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise PolysimError(f'"{whole}" is not like {forms}')
    return number


def _aim(outcomes: Mapping[str, bool], text: str, minimize: bool) -> Aim:
    name, sign, value = _parts(outcomes, text)
    if sign not in ("", "=", "=="):
        raise PolysimError(f'"{text}" is a limit; give it with {option("require")}')
    if not sign or value in _WAYS:
        return Aim(name, _WAYS.get(value, -1 if minimize else 1))
    if outcomes[name] and value in ANSWERS:
        return Aim(name, 1 if ANSWERS[value] else -1)
    return Aim(name, 1, _number(value, text, f"{name}=max, {name}=min or {name}=5"))


def _answer(name: str, is_yes: bool) -> Limit:
    return Limit(name, 0.5, math.inf, True) if is_yes else Limit(name, -math.inf, 0.5, True)


def _limit(outcomes: Mapping[str, bool], text: str) -> tuple[str, Limit | None]:
    name, sign, value = _parts(outcomes, text)
    if value == "any":
        return name, None
    if outcomes[name]:
        forms = f"{name}=yes, {name}=no or {name}=any"
        answer = ANSWERS[value or "yes"] if value in ("", *ANSWERS) else _number(value, text, forms)
        return name, _answer(name, answer > 0.5 if sign in ("", "=", "==") else sign[0] in ">≥")
    low, high = ranges.limits(name, sign.lstrip("=") + value)
    if low == high:
        raise PolysimError(f'"{text}" is not like {name}>=5, {name}<=9 or {name}=5..9')
    return name, Limit(name, low, high)


def _merged(limits: list[Limit]) -> list[Limit]:
    merged: dict[str, Limit] = {}
    for limit in limits:
        earlier = merged.get(limit.target, limit)
        both = limit._replace(low=max(limit.low, earlier.low), high=min(limit.high, earlier.high))
        if both.low >= both.high:
            named = " and ".join(dict.fromkeys(map(str, (earlier, limit))))
            raise PolysimError(f"nothing can have {named}")
        merged[limit.target] = both
    return list(merged.values())
