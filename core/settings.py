"""Frozen, validated settings: the base of tasks, agent families, optimisers and stored files."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from .errors import InputError, unknown_name


def setting(default: Any, description: str, **limits: Any) -> Any:
    """Declare a field. Its description becomes a row in the docs."""
    return Field(default, description=description, **limits)


def chance(default: float, description: str) -> float:
    return setting(default, description, ge=0, le=1)


class Settings(BaseModel):
    """Wrong values raise `InputError` with one line that names the field."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    stored_defaults: ClassVar[Mapping[str, Any]] = {}
    """For a setting that is newer than a stored file, the value that gives that file's behaviour."""

    def __init__(self, /, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            raise InputError(_first_problem(error)) from None

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_names(cls, values: Any) -> Any:
        for name in values if isinstance(values, dict) else ():
            if name not in cls.model_fields:
                raise unknown_name("setting", name, cls.model_fields)
        return values

    @classmethod
    def with_default(cls, name: str, default: Any) -> Any:
        """Declare an inherited field again, with another default and the same description and limits."""
        inherited = cls.model_fields[name]
        field = setting(default, inherited.description or "")
        field.metadata = list(inherited.metadata)
        return field

    @classmethod
    def from_stored(cls, values: Mapping[str, Any]) -> Self:
        """Build the settings that a file holds."""
        return cls(**{**cls.stored_defaults, **values})

    def replace(self, **changes: Any) -> Self:
        return type(self)(**{**dict(self), **changes})


def _first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    place = ".".join(str(part) for part in problem["loc"])
    if problem["type"] == "value_error":
        message = problem["msg"].removeprefix("Value error, ")
    elif problem["type"] == "missing":
        message = "missing"
    else:
        message = f"{problem['msg'][0].lower()}{problem['msg'][1:]}, not {problem['input']!r:.60}"
    return f"{place}: {message}" if place else message
