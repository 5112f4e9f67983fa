"""The settings that turn a file into a distribution, which can be saved and used again."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, field_validator

from polysim.arrays import Floats
from polysim.distributions.sec.calibration import Calibration, Span
from polysim.errors import PolysimError, located, option
from polysim.files import PathLike, replacing
from polysim.recipe.reading import parse
from polysim.schemas import Positive, PositiveCount, Schema, reworded

FORMAT, FORMAT_VERSION = "polysim-sec-method", 1

_lowered = BeforeValidator(lambda name: name.lower() if isinstance(name, str) else name)
XAxis = Annotated[Literal["time", "volume", "mass", "log-mass"], _lowered]
YAxis = Annotated[Literal["dw/dlogm", "dw/dm", "dn/dm", "slices", "cumulative"], _lowered]


class Method(Schema):
    """The settings that turn an SEC file into a distribution. `read` explains each."""

    calibration: Calibration | None = None
    limits: Span | None = None
    """Of the integration, in time or volume. By default, where the peak ends."""
    baseline: Span | None = None
    """Two times at which the signal is on its baseline. By default, where the peak ends."""
    mark_houwink: tuple[Positive, Positive, Positive, Positive] | None = None
    """K and a of the standards, then of the sample, with K in one unit."""
    detector: str | None = None
    peak: PositiveCount | None = None
    """Its number in a Shimadzu export."""
    columns: tuple[str, str] | None = None
    x: XAxis | None = None
    y: YAxis | None = None

    @field_validator("calibration", mode="before")
    @classmethod
    def _from_coefficients(cls, value: Any) -> Any:
        return value if isinstance(value, dict | Calibration | None) else {"coefficients": value}

    @field_validator("limits", "baseline")
    @classmethod
    def _ascending(cls, span: Span | None) -> Span | None:
        if span and span[0] == span[1]:
            raise ValueError("needs two different times")
        return span and (min(span), max(span))

    @field_validator("mark_houwink")
    @classmethod
    def _exponents(cls, constants: tuple[float, ...] | None) -> tuple[float, ...] | None:
        if constants and not all(0.1 <= a <= 2 for a in constants[1::2]):
            raise ValueError("the order is K, a of the standards and K, a of the sample")
        return constants

    def updated(
        self,
        calibration: Calibration | Sequence[float] | None = None,
        limits: Sequence[float] | None = None,
        baseline: Sequence[float] | None = None,
        mark_houwink: Sequence[float] | None = None,
        detector: str | None = None,
        peak: int | None = None,
        columns: Sequence[str] | None = None,
        x: str | None = None,
        y: str | None = None,
    ) -> Self:
        """Changes settings. Each that is None stays as it was.

        Args:
            calibration: a `Calibration`, or its coefficients.
            limits: of the integration.
            baseline: two times on it.
            mark_houwink: K and a of the standards, then of the sample.
            detector: a part of its name.
            peak: its number in a Shimadzu export.
            columns: the headers of x and y.
            x: what the first column holds.
            y: what the second holds.

        Returns:
            A new method.

        Raises:
            PolysimError: if a setting is not valid.
        """
        values = calibration, limits, baseline, mark_houwink, detector, peak, columns, x, y
        given = {k: v for k, v in zip(Method.model_fields, values, strict=True) if v is not None}
        with reworded(PolysimError):
            return self.model_validate(dict(self) | given)

    def true_mass(self, mass: Floats) -> Floats:
        """Does the universal calibration: molecules that elute together have the same K M^(1 + a).

        Args:
            mass: of the standards.

        Returns:
            That of the sample's linear chains; the same without Mark-Houwink constants.
        """
        if self.mark_houwink is None:
            return mass
        k_standard, a_standard, k, a = self.mark_houwink
        return (k_standard / k * mass ** (1 + a_standard)) ** (1 / (1 + a))

    def standard_mass(self, mass: Floats) -> Floats:
        """Inverts `true_mass`.

        Args:
            mass: of the sample's linear chains.

        Returns:
            That of the standards that elute with them.
        """
        if self.mark_houwink is None:
            return mass
        return Method(mark_houwink=self.mark_houwink[2:] + self.mark_houwink[:2]).true_mass(mass)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Reads a saved method.

        Args:
            path: its name must end in .json.

        Returns:
            The method.

        Raises:
            PolysimError: if the file is no method, or is of a newer version.
        """
        with located(path):
            data = parse(_json_path(path))
            if data.pop("format", None) != FORMAT:
                raise PolysimError("is not a method that polysim sec saved")
            if (version := data.pop("format_version", None)) != FORMAT_VERSION:
                raise PolysimError(f"has format version {version}; upgrade polysim")
            with reworded(PolysimError):
                return cls.model_validate(data)

    def save(self, path: PathLike) -> None:
        """Writes it, whole or not at all.

        Args:
            path: its name must end in .json.
        """
        data = {"format": FORMAT, "format_version": FORMAT_VERSION}
        data |= self.model_dump(mode="json", exclude_none=True)
        with replacing(_json_path(path)) as draft:
            draft.write_text(json.dumps(data, indent=1), encoding="utf-8")


def needs_calibration() -> str:
    """Says how to give a calibration.

    Returns:
        The end of a message whose subject is a trace.
    """
    own, others = option("calibration"), option("method", flag="--standards or --method")
    return f"needs a calibration: give {own} (the polynomial of log10 M), or {others}"


def _json_path(path: PathLike) -> Path:
    if Path(path).suffix.lower() != ".json":
        raise PolysimError("a method's file name must end in .json")
    return Path(path)
