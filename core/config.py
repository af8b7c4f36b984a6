"""The base of everything that a user can set."""

from pydantic import BaseModel, ConfigDict


class Config(BaseModel):
    """Settings that are validated once and then fixed. Unknown keys and NaN are errors."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)
