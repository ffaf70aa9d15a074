"""The fields that both dialects' requests have, and how a wrong one is reported."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from workspaces.errors import Invalid


class Fields(BaseModel):
    """Unknown fields are ignored: SDKs gain new ones every month, and few of them change the answer."""

    model_config = ConfigDict(strict=True, allow_inf_nan=False)

    messages: list[Any] = Field(min_length=1)
    tools: list[Any] | None = None
    max_tokens: int | None = Field(None, ge=1)
    temperature: float | None = Field(None, ge=0, le=2)
    top_p: float | None = Field(None, ge=0, le=1)

    @classmethod
    def read(cls, body: object) -> Self:
        if not isinstance(body, dict):
            raise Invalid("the request must be a JSON object")
        try:
            return cls.model_validate(body)
        except ValidationError as error:
            first = error.errors()[0]
            field = first["loc"][0] if first["loc"] else "request"
            raise Invalid(f'"{field}": {first["msg"]}') from None
