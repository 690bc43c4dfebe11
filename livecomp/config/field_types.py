"""Bounded numeric types shared by the schemas. msgspec checks the bounds when it decodes."""

from typing import Annotated

from msgspec import Meta

ChannelNumber = Annotated[int, Meta(ge=1, le=16)]
DataByte = Annotated[int, Meta(ge=0, le=127)]
UnitInterval = Annotated[float, Meta(ge=0, le=1)]
