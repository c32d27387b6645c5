"""The base class of every plugin's parameters, and the value types that they share."""

import math
import re
from decimal import Decimal
from importlib import import_module
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    field_validator,
    model_serializer,
    model_validator,
)

from ..errors import InputError

_COUNT = re.compile(r"(?P<number>-?\d+(\.\d+)?(e\+?\d\d?)?)(?P<unit>[km]?)")
_UNITS = {"": 1, "k": 1_000, "m": 1_000_000}


class Params(BaseModel):
    """A plugin's parameters: pydantic fields with bounds and a description. Unknown keys are refused."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        validate_default=True,
        ser_json_inf_nan="constants",
        defer_build=True,  # most commands use few of the installed plugins
    )

    @field_validator("*", mode="wrap")
    @classmethod
    def _is_no_accident(cls, given: Any, validate: Any) -> Any:
        """Pydantic would take `false` for the number 0."""
        value = validate(given)
        if isinstance(given, bool) and isinstance(value, int | float) and not isinstance(value, bool):
            raise ValueError("expected a number, not true or false")
        if isinstance(value, float) and math.isnan(value):
            raise ValueError("expected a number, not NaN")
        return value


class Grouped(float):
    """A number typed like 60.000. As a decimal it is 60; as a count, half the world means sixty thousand."""

    LOOK = re.compile(r"[1-9]\d{0,2}\.000")


def _read_count(value: object) -> object:
    if isinstance(value, Grouped) or Grouped.LOOK.fullmatch(str(value)):
        whole = str(value).partition(".")[0]
        raise ValueError(f"{whole}.000 is ambiguous; write {whole}000, or {whole}")
    if isinstance(value, bool):
        raise ValueError("expected a whole number, not true or false")
    if not isinstance(value, str):
        return value
    text = re.sub(r"[\s_]", "", value.lower())
    if re.fullmatch(r"\d{1,3}(,\d{3})+", text):  # a count has no decimals, so these commas group thousands
        text = text.replace(",", "")
    if match := _COUNT.fullmatch(text):
        number = Decimal(match["number"]) * _UNITS[match["unit"]]
        if number == int(number):
            return int(number)
    raise ValueError(f"expected a whole number such as 60000, 60_000, 6e4 or 60k, not {value!r}")


def _in_range(count: int) -> int:
    """Not as a `Field`'s bounds, which would silently replace those of a field that is declared as a `Count`."""
    if not 0 <= count <= 10**12:
        raise ValueError(f"must be from 0 to 1e12, but found {count}")
    return count


Count = Annotated[int, BeforeValidator(_read_count, json_schema_input_type=int | str), AfterValidator(_in_range)]
"""A whole number of steps or things, which people may write as 60000, 60_000, 6e4 or 60k."""


class Schedule(Params):
    """A constant, written as a number, or a straight line over the budget, written `{start: 1e-3, end: 0}`."""

    model_config = ConfigDict(allow_inf_nan=False)

    start: float = Field(ge=0, description="The value at step 0.")
    end: float = Field(ge=0, description="The value at the budget.")

    @classmethod
    def constant(cls, value: float) -> "Schedule":
        return cls.model_construct(start=float(value), end=float(value))

    def at(self, progress: float) -> float:
        """The value once this fraction of the budget is spent."""
        return self.start + (self.end - self.start) * min(progress, 1.0)

    @model_validator(mode="before")
    @classmethod
    def _from_constant(cls, value: object) -> object:
        if isinstance(value, dict | Schedule):
            return value
        try:
            constant = float(str(value))
        except ValueError:
            raise ValueError(
                f"expected a number or a schedule such as {{start: 1e-3, end: 0}}, not {value!r}"
            ) from None
        return {"start": constant, "end": constant}

    @model_serializer
    def _as_written(self) -> float | dict[str, float]:
        return self.start if self.start == self.end else {"start": self.start, "end": self.end}

    @classmethod
    def __get_pydantic_json_schema__(cls, core_schema: Any, handler: Any) -> dict[str, Any]:
        return {"anyOf": [{"type": "number", "minimum": 0}, handler(core_schema)]}


class ImportPath(str):
    """A class's name, such as `nets.MyEncoder`. Its module may be beside the suite, and is part of the fingerprint."""

    @property
    def module(self) -> str:
        return self.replace(":", ".").rpartition(".")[0]

    def load(self, base: type = object) -> Any:
        """Give the `base` that the class must have: a stored path may come from somebody else's results."""
        try:
            found = getattr(import_module(self.module), self[len(self.module) + 1 :])
        except (ImportError, AttributeError) as error:
            raise InputError(f"cannot import {self}: {error}; correct the name, or install its package") from error
        if not (isinstance(found, type) and issubclass(found, base)):
            raise InputError(
                f"{self} is not a {'class' if base is object else f'subclass of {base.__name__}'}; name one"
            )
        return found

    @classmethod
    def _read(cls, text: str) -> "ImportPath":
        if not re.fullmatch(r"\w+(\.\w+)*[.:]\w+", text):
            raise ValueError(f"expected a module and a class, such as nets.MyEncoder, not {text!r}")
        return cls(text)

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: Any) -> Any:
        return handler(Annotated[str, AfterValidator(cls._read)])


class Range(Params):
    """The values that tuning may try for a number. Two whole numbers give whole numbers."""

    model_config = ConfigDict(allow_inf_nan=False)

    low: int | float
    high: int | float
    log: bool = Field(False, description="Spread the values evenly over orders of magnitude.")

    @model_validator(mode="after")
    def _ordered(self) -> "Range":
        if self.high <= self.low or (self.log and self.low <= 0):
            raise ValueError("high must be above low, and with log, low must be above 0")
        return self


Search = Range | Annotated[list[Any], Field(min_length=1)]
"""What tuning may try for one parameter: a range, or a list of choices."""
