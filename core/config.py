"""The base of everything that a user can set."""

from collections.abc import Iterable, Iterator
from reprlib import repr as short
from typing import Annotated, Any, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from trialtree.core.errors import unknown

Key = tuple[str | int, ...]
Share = Annotated[float, Field(ge=0, le=1)]


class Config(BaseModel):
    """Settings that are validated once and then fixed. Unknown keys and NaN are errors."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, validate_default=True
    )


def mistakes(
    model: type[BaseModel], error: ValidationError, beside: Iterable[str] = ()
) -> Iterator[tuple[Key, str]]:
    """Each thing that is wrong, with its key. `beside` are valid keys that the model lacks."""
    for detail in error.errors():
        key = detail["loc"]
        if detail["type"] == "extra_forbidden":
            valid = [*_fields_at(model, key[:-1]), *(beside if len(key) == 1 else ())]
            yield key, unknown("key", str(key[-1]), valid)
        elif detail["type"] == "missing":
            yield key, "is required"
        elif detail["type"] == "value_error":
            yield key, str(detail["ctx"]["error"])
        elif detail["type"] == "model_type":
            yield key, f"should be a table of {', '.join(_fields_at(model, key))}"
        else:
            yield key, f"{detail['msg'].removeprefix('Input ')}, not {short(detail['input'])}"


def _fields_at(model: Any, key: Key) -> list[str]:
    for part in key:
        field = getattr(model, "model_fields", {}).get(part)
        kind = field and field.annotation
        model = next(iter(get_args(kind)), kind)  # The table of `Table | None`.
    return list(getattr(model, "model_fields", ()))
