"""Facts in a golden that the world may change: a rate, a price, who holds an office."""

from pydantic import BaseModel, ConfigDict, Field


class Fact(BaseModel):
    """`value` is what was true when the golden was blessed. `query` finds what is true now; by default, `name`."""

    model_config = ConfigDict(frozen=True, extra="forbid", str_strip_whitespace=True, coerce_numbers_to_str=True)

    name: str = Field(min_length=1, max_length=300)
    value: str = Field(min_length=1, max_length=1000)
    query: str = Field(default="", max_length=400)

    def __str__(self) -> str:
        return f"{self.name} is {self.value}"
