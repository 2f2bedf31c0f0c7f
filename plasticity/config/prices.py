"""What a model charges."""

from pydantic import Field

from plasticity.core.environment import Section
from plasticity.core.records import Record


class Price(Section):
    """What a model charges, in dollars per million tokens."""

    input: float = Field(ge=0, description="Dollars per million tokens, as are the rest")
    output: float = Field(ge=0, description="Thinking counts as output")
    cached_input: float | None = Field(
        None, ge=0, description="Read from the cache. Default: as `input`"
    )
    cache_write: float | None = Field(
        None, ge=0, description="Written to it. Default: 1.25 times `input`"
    )


class Tariff(Record):
    """A model's frozen prices. Each tier applies to prompts longer than its token count."""

    price: Price
    tiers: dict[int, Price] = {}
    source: str
    # What the providers that a router may choose from charge. Only reservations use these.
    routes: list[Price] = []
    # Lower prices at some times, by the half hour of the UTC day. Only bills use these.
    off_peak: dict[int, Price] = {}
