"""Port names that are stable across reconnection, lookup by name, and classification by name."""

import re
from collections.abc import Iterable
from typing import Literal, NamedTuple

from livecomp.errors import UserError, suggest_choices

VIRTUAL_PORT_NAME = "livecomp"

_LIVECOMP_PORT = re.compile(rf"{VIRTUAL_PORT_NAME}(-in|-out|-list)?(-\d+)*(:| #\d+$|$)")
_ALSA_ADDRESS = re.compile(r" \d+:\d+$")
# With the ASCII flag, a word also ends where Japanese or Chinese text follows it.
_LOOPBACK_PORT = re.compile(r"(?ai)midi through|\bIAC\b|loopmidi|loopbe|loopback|midi yoke")
_LOOPBACK_PAIR_SUFFIX = re.compile(r" \([AB]\)$")  # of Windows MIDI Services
_NON_KEYBOARD_PORT = re.compile(
    r"(?ai)\bDAW\b|\bMCU\b|\bHUI\b|mackie|virmidi|virtual raw midi|^network"
    r"|^system:(timer|announce)|^pipewire-|ardour|reaper|bitwig|logic pro|garageband|qtractor"
    r"|rosegarden|carla|\bMMC\b|\bMTC\b|scene out|/midi_out"
)

Direction = Literal["input", "output"]
DIRECTIONS: tuple[Direction, ...] = ("input", "output")
PortKey = tuple[Direction, str]  # with the stable name


class PortInfo(NamedTuple):
    """A port as the backend lists it."""

    number: int  # valid only until a port is added or removed
    full_name: str


PortListing = dict[str, PortInfo]  # by stable name


def build_port_listing(api: str, full_names: Iterable[str | None]) -> PortListing:
    """Key each port by its name without the changing number that ALSA or Windows appends.

    Duplicate names get the suffixes ` #2`, ` #3` and so on.
    """
    listing: PortListing = {}
    for number, full_name in enumerate(full_names):
        if not full_name:
            continue
        base_name = full_name
        if api == "winmm":
            base_name = full_name.removesuffix(f" {number}")
        elif api == "alsa":
            base_name = _ALSA_ADDRESS.sub("", full_name)
        name, occurrence = base_name, 1
        while name in listing:
            occurrence += 1
            name = f"{base_name} #{occurrence}"
        listing[name] = PortInfo(number, full_name)
    return listing


def find_port(query: str, listing: PortListing, direction: Direction) -> str:
    """Return the one stable name that equals `query`, or else contains it. Raises UserError."""
    folded_query = query.casefold()
    query_without_address = _ALSA_ADDRESS.sub("", folded_query)
    matches = (
        [name for name in listing if name == query]
        or [name for name in listing if name.casefold() == folded_query]
        or [
            name
            for name, port in listing.items()
            if folded_query in name.casefold() or folded_query in port.full_name.casefold()
        ]
        or [name for name in listing if name.casefold() == query_without_address]
    )
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise UserError(f"{query!r} matches more than one MIDI {direction}: {', '.join(matches)}.")
    raise UserError(
        f"There is no MIDI {direction} called {query!r}. {suggest_choices(query, listing)}"
    )


def is_livecomp_port(name: str) -> bool:
    return bool(_LIVECOMP_PORT.match(name))


def is_loopback_port(name: str) -> bool:
    """True for a bus whose input receives every message sent to its output."""
    return bool(_LOOPBACK_PORT.search(name))


def is_same_bus(input_name: str, output_name: str) -> bool:
    """True if the names are equal, or are the sides of one loopback pair."""
    return _LOOPBACK_PAIR_SUFFIX.sub("", input_name) == _LOOPBACK_PAIR_SUFFIX.sub("", output_name)


def is_keyboard_port(name: str) -> bool:
    """False for a loopback bus, a DAW or a control surface, whose notes are not played chords."""
    return not (is_loopback_port(name) or _NON_KEYBOARD_PORT.search(name))
