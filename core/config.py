"""The base of everything that a user can set."""

from collections.abc import Iterable, Iterator
from reprlib import repr as short
from typing import Annotated, Any, get_args, get_origin

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from trialtree.core.errors import unknown

Key = tuple[str | int, ...]
Fraction = Annotated[float, Field(ge=0, le=1)]


class Config(BaseModel):
    """Base of all settings: a pydantic model that is validated once and then frozen.

    A subclass declares fields with types and defaults. Unknown keys, NaN and infinity are errors.
    """

    model_config = ConfigDict(
        defer_build=True,  # A command imports far more models than it uses.
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        validate_default=True,
    )


def mistakes(
    model: type[BaseModel], error: ValidationError, beside: Iterable[str] = ()
) -> Iterator[tuple[Key, str]]:
    """Turn a validation error into messages for a user.

    Args:
        model: The model that was validated.
        error: What pydantic raised.
        beside: Top-level keys that are valid although the model lacks them, for the hints.

    Yields:
        Each wrong key's path, and what is wrong with it.
    """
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
        elif detail["type"] == "too_long":
            limit, count = detail["ctx"]["max_length"], len(detail["input"])
            yield key, f"should have at most {limit} entries, not {count}"
        elif detail["type"] in ("tuple_type", "list_type"):
            yield key, f"should be a list in square brackets, not {short(detail['input'])}"
        else:
            yield key, f"{detail['msg'].removeprefix('Input ')}, not {short(detail['input'])}"


def _fields_at(model: Any, key: Key) -> list[str]:
    for part in key:
        if isinstance(part, int):  # An index: the list's item type has been taken already.
            continue
        field = getattr(model, "model_fields", {}).get(part)
        model = get_args(model)[1] if get_origin(model) is dict else field and field.annotation
        if get_origin(model) is not dict:
            model = next(iter(get_args(model)), model)  # The table of `Table | None`.
    return list(getattr(model, "model_fields", ()))
