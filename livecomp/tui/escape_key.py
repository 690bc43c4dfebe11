"""Keeps `esc` from being lost when another key follows it quickly.

Without the kitty keyboard protocol, a terminal sends Alt+key as ESC and the key. Textual takes any
such pair within 100 ms for Alt, and for most keys then drops the ESC. No command uses Alt, so the
pair is parsed as two keys instead. Textual has no public hook for this.
"""

from collections.abc import Iterable

from textual._xterm_parser import XTermParser
from textual.events import Key

ESCAPE_CHARACTER = "\x1b"
SEQUENCE_INTRODUCERS = "[O"  # after ESC, these are keys only if nothing follows them
# Terminals send these for the word movements and the word deletion of a text field.
EDITING_SEQUENCES = frozenset(ESCAPE_CHARACTER + character for character in "bf\x7f")

_parse_sequence = XTermParser._sequence_to_key_events


class _EscapePairParser:
    """Replaces `XTermParser._sequence_to_key_events`.

    Textual calls that with each prefix of a sequence. After a timeout it calls it again with each
    character, and with `alt` set for the one that followed ESC.
    """

    def __init__(self) -> None:
        self._previous_sequence = ""

    def parse_sequence(self, parser: XTermParser, sequence: str, alt: bool) -> Iterable[Key]:
        previous_sequence, self._previous_sequence = self._previous_sequence, sequence
        keys = list(_parse_sequence(parser, sequence, alt))
        if sequence in EDITING_SEQUENCES:
            return [Key(key.key, sequence) for key in keys]
        is_pair = len(sequence) == 2 and sequence[0] == ESCAPE_CHARACTER
        if (is_pair and sequence[1] not in SEQUENCE_INTRODUCERS) or (
            alt and previous_sequence == ESCAPE_CHARACTER + sequence
        ):
            return [Key("escape", ESCAPE_CHARACTER), *_parse_sequence(parser, sequence[-1])]
        return keys


def install_escape_parser() -> None:
    """Patch Textual's terminal parser, for all of its drivers."""
    pair_parser = _EscapePairParser()

    def parse_sequence(self: XTermParser, sequence: str, alt: bool = False) -> Iterable[Key]:
        return pair_parser.parse_sequence(self, sequence, alt)

    XTermParser._sequence_to_key_events = parse_sequence  # type: ignore[method-assign]
