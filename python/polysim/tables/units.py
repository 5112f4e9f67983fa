"""What a header says about molar masses: which average, and in which unit."""

import re
import unicodedata

from polysim.errors import PolysimError

_RAISED = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻\u2212\u2013", "0123456789---")
_SCALE = re.compile(
    r"(?<![a-z\d])(?:10 ?(?:\^|\*\*|e)[ ({]*|1?e)([+-]?\d)[)}]?|(?<!\d)1(000+)(?!\d)"
)
_PER_MOLE = r"g[ ._*·]*(?:/ ?|per[ _])?mole?(?:[ ^{]*-?1\}?)?"
_UNIT = re.compile(rf"(?<![a-z])(?:(k?){_PER_MOLE}|(k|m|kilo|)da(?:ltons?)?|(k)d|amu|u)(?![a-z])")
_PREFIXES = {"": 1, "k": 1e3, "kilo": 1e3, "m": 1e6}
_REMARKS = (
    r"abs\w*|app\w*|calc\w*|conv\w*|eq\w*|exp\w*|rel\w*|theo\w*|true|gpc|sec|nmr|ri|uv|ls|mall?s"
    r"|maldi|ps|pmma|peg|peo|thf|dmf|vs|x|m[npw]?|mass|molar"
)

_AVERAGES = {
    "mn": r"m ?n|number av\w* mol\w* (?:mass|weight)",
    "mw": r"m ?w|(?:weight|mass) av\w* mol\w* (?:mass|weight)",
    "dispersity": r"m ?w m ?n|(?:poly)?dispersity(?: index)?|pdi|[đðɖ] ?m?",
}
_OTHER_LENGTHS = re.compile(
    r"m ?[zv]|dp ?[nw]?|mol(?:ar|ecular) (?:mass|weight)|degree of polymeri[sz]ation"
)


def mass_role(header: str) -> tuple[str, list[str]]:
    """Tells which average of the molar mass a column holds.

    Args:
        header: of the column.

    Returns:
        Which of "mn", "mw" and "dispersity" it names, or else "", and remarks such as "gpc".
    """
    # What follows a bracket or a stroke may be a unit, which `mass_unit` judges.
    outside = _words(re.sub(r"[(\[].*|/(?! ?m.?n).*", "", _plain(header)))
    for role, pattern in reversed(_AVERAGES.items()):
        if re.fullmatch(rf"(?:(?:{_REMARKS}) )*(?:{pattern})(?: ?(?:{_REMARKS}|k))*", outside):
            return role, re.sub(pattern, " ", _words(header), count=1).split()
    return "", []


def is_about_mass(header: str) -> bool:
    """Tells whether a column measures the chains' length.

    Args:
        header: of the column, such as "log Mw" or "DP".

    Returns:
        Whether it names a molar mass, a dispersity or a degree of polymerization, or its log.
    """
    # Hansen's polar parameter is written dP.
    rest = re.sub(r"(?i)^(?:log|ln|lg)_?(?:10)?[\W_]*|(?-i:dP)", "", header).rstrip(")")
    return bool(mass_role(rest)[0] or _OTHER_LENGTHS.fullmatch(_words(rest)))


def _words(header: str) -> str:
    """In lower case, without any unit of mass."""
    return " ".join(re.findall(r"[^\W_]+", _SCALE.sub(" ", _UNIT.sub(" ", _plain(header)))))


def _plain(header: str) -> str:
    text = re.sub("[⁰¹²³⁴⁵⁶⁷⁸⁹⁻]+", r"^\g<0>", header).translate(_RAISED)
    text = unicodedata.normalize("NFKC", text).casefold()
    return re.sub(r"^(m_?[nw])(?=k?(?:da|g.?mol))", r"\1 ", text)


def mass_unit(header: str) -> tuple[str, float]:
    """Splits a header such as "Mn (10^3 g/mol)".

    Args:
        header: of a column of molar masses. One with no unit is in g/mol.

    Returns:
        The header's other words, in lower case, and the factor that gives g/mol.

    Raises:
        PolysimError: if it states a unit that polysim does not know.
    """
    text = _plain(header)
    units = _UNIT.findall(text)
    powers = [int(power or len(zeros)) for power, zeros in _SCALE.findall(_UNIT.sub(" ", text))]
    rest = _SCALE.sub(" ", _UNIT.sub(" ", text))
    factor = _PREFIXES["".join(units[0])] if units else 1

    asides = re.findall(r"[^\W_]+", " ".join(re.findall(r"[(\[/,].*", rest)))
    is_unknown = not units and not all(re.fullmatch(_REMARKS, word) for word in asides)
    is_unknown |= bool(re.search(r"/ ?[a-z]?mol|mol[ ^]*-1|\b10\d*\b|(?<!lamb)da\b|_k$", rest))
    # M / 10^3, M x 10^-3 and M (x 10^3) all mean thousands, unless the unit is large already.
    if is_unknown or len(units) > 1 or len(powers) > 1 or (factor > 1 and min(powers or [0]) < 0):
        raise PolysimError(
            f'the unit of "{header}" is not clear; write g/mol, kg/mol, kDa or 10^3 g/mol'
        )
    return " ".join(re.findall(r"[^\W_]+", rest)), factor * 10 ** abs(sum(powers))
