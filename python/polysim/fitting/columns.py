"""What the header of a table of measurements says about each column."""

import re
import unicodedata
from typing import Literal, NamedTuple

from polysim.errors import PolysimError, unknown
from polysim.recipe import Recipe
from polysim.recipe.paths import locate
from polysim.tables.units import mass_role, mass_unit

TEMPERATURE = "reactor.temperature"
MASSES = ("mn", "mw", "dispersity")
_SECONDS = {
    "s|secs?|seconds?": 1,
    "ms": 1e-3,
    "mins?|minutes?": 60,
    "h|hrs?|hours?": 3600,
    "d|days?": 86400,
}
_SPREAD = r"(?i)[\s_]+(?:sd|std|stdev|err|error|sigma)(?![^\W_])"
_SECTIONS = ("reactor", "parameters", "sites", "species", "reactions", "feeds")


class Meaning(NamedTuple):
    """A column's meaning. Its numbers, times `factor` plus `offset`, are in the recipe's units."""

    header: str
    role: Literal["time", "measured", "spread", "setting", "share", "label"]
    """A "share" is a monomer's mole fraction at the start."""
    name: str = ""
    """The measured quantity, the setting's dotted path, or the share's monomer."""
    factor: float = 1.0
    offset: float = 0.0


def read_header(header: str, recipe: Recipe, monomers: list[str]) -> Meaning | None:
    """Works out what a column holds.

    Args:
        header: its text.
        recipe: that is being fitted.
        monomers: the recipe's, in its order.

    Returns:
        Its meaning. None for a header that means nothing here.
    """
    if path := _path(header, recipe):
        return Meaning(header, "setting", path)
    if (bare := re.sub(_SPREAD, "", header)) != header:
        of = read_header(bare, recipe, monomers)
        return of._replace(header=header, role="spread") if of and of.role == "measured" else None
    plain = unicodedata.normalize("NFKC", header).strip()
    text = " ".join(re.findall(r"[^\W_]+", plain.casefold()))
    factor = 0.01 if "%" in plain or re.search(r"\b(?:percent|pct)$", text) else 1
    text = re.sub(r" (?:percent|pct|mol)$", "", text)
    if mass := mass_role(header.replace("_with_unreacted", ""))[0]:
        suffix = "_with_unreacted" * ("_with_unreacted" in header)
        scale = 1 if mass == "dispersity" else mass_unit(header.replace(suffix, ""))[1]
        return Meaning(header, "measured", mass + suffix, scale)
    if re.fullmatch(r"(?:total |overall |monomer )?(?:conversion|conv|x)", text):
        return Meaning(header, "measured", "conversion", factor)
    if text in ("gel fraction", "conversion of fed"):
        return Meaning(header, "measured", text.replace(" ", "_"), factor)
    if re.fullmatch(r"(?:experiment|exp|run|sample|batch|series)(?: (?:id|no|name))?", text):
        return Meaning(header, "label")
    found = _temperature(header, plain, text) or _time(header, text)
    return found or _composition(header, plain, text, factor, monomers)


def full_path(name: str, recipe: Recipe) -> str:
    """Lets a parameter's bare name stand for its dotted path.

    Args:
        name: a parameter's, in any case, or a dotted path.
        recipe: that is being fitted.

    Returns:
        The dotted path.
    """
    known = {parameter.casefold(): parameter for parameter in recipe.spec.parameters}
    parameter = name if name in recipe.spec.parameters else known.get(name.casefold())
    return f"parameters.{parameter}" if parameter else name


def _path(header: str, recipe: Recipe) -> str | None:
    if header in recipe.spec.parameters:
        return f"parameters.{header}"
    section, dot, _ = header.partition(".")
    if not dot or section.casefold() not in _SECTIONS:
        return None
    locate(recipe.to_dict(), header, must_exist=section != "reactor")
    return header


def _temperature(header: str, plain: str, text: str) -> Meaning | None:
    found = re.fullmatch(r"(temperature|temp|t)(?: (?:deg ?|o)?(k|kelvin|c|celsius))?", text)
    if not found or (found[1] == "t" and not found[2] and plain != "T"):
        return None
    if not found[2]:
        raise PolysimError('has no unit; name it "temperature (K)" or "temperature (C)"')
    return Meaning(header, "setting", TEMPERATURE, offset=273.15 * (found[2][0] == "c"))


def _time(header: str, text: str) -> Meaning | None:
    found = re.fullmatch(r"(?:reaction )?(?:time|t)(?: (?:in )?(.+))?", text)
    if not found:
        return None
    for pattern, seconds in _SECONDS.items():
        if re.fullmatch(pattern, found[1] or "s"):
            return Meaning(header, "time", "time", seconds)
    raise PolysimError("the unit of time is not clear; write s, min, h or d")


def _composition(
    header: str, plain: str, text: str, factor: float, monomers: list[str]
) -> Meaning | None:
    names = {" ".join(re.findall(r"[^\W_]+", name.casefold())): name for name in monomers}
    names |= {str(number): name for number, name in enumerate(monomers, 1)}
    which = rf" ?(\d|{'|'.join(map(re.escape, names))})"
    patterns = {
        rf"f{which} ?0|(?:initial f|f0){which}": "share",
        rf"(?:cumulative |cum )f{which}|f{which} cum(?:ulative)?|composition(?:{which})?": "F",
        rf"residual f{which}": "f",
        rf"f{which}": "F" if plain.startswith("F") else "",
    }
    for pattern, kind in patterns.items():
        if not (found := re.fullmatch(pattern, text)):
            continue
        key = next(filter(None, found.groups()), "1")
        if len(monomers) < 2:
            raise PolysimError("is a composition, but the recipe has fewer than two monomers")
        if key not in names:
            raise PolysimError(unknown("monomer", key, names))
        if not kind:
            raise PolysimError(
                f"could be any of three; name it f{key}0 for the monomers at the start, "
                f"residual_f{key} for those that are left, or cumulative_F{key} for the polymer"
            )
        if kind == "share":
            return Meaning(header, "share", names[key], factor)
        return Meaning(header, "measured", f"{kind}_{names[key]}", factor)
    return None
