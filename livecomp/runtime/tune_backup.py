"""A copy of the form memory's latest bars in the main process, so that tunes outlive an engine.

The bars travel and are kept encoded. Only a restarted engine decodes them.
"""

from collections.abc import Iterable, Sequence
from itertools import islice, takewhile

from livecomp.engine.melody.tune_memory import PlayedBar
from livecomp.runtime.ipc.channel import decode_value, encode_value
from livecomp.runtime.ipc.engine_messages import MAX_BACKED_UP_BARS, TuneMemoryUpdate


class TuneBackupWriter:
    """Turns the engine's bars into updates. `restored_bars` are those that the copy has already."""

    def __init__(self, restored_bars: Sequence[PlayedBar]) -> None:
        self._last_bar = restored_bars[-1] if restored_bars else None

    def build_update(self, bars: Sequence[PlayedBar]) -> TuneMemoryUpdate | None:
        """Return what has changed in `bars` since the last call, if anything has."""
        previous_bar, self._last_bar = self._last_bar, bars[-1] if bars else None
        if self._last_bar is previous_bar:
            return None
        latest_bars = islice(reversed(bars), MAX_BACKED_UP_BARS)
        new_bars = list(takewhile(lambda bar: bar is not previous_bar, latest_bars))
        return TuneMemoryUpdate(
            tuple(map(encode_value, reversed(new_bars))), replaces_all=len(new_bars) == len(bars)
        )


def decode_bars(encoded_bars: Iterable[bytes]) -> list[PlayedBar]:
    return [decode_value(encoded, PlayedBar) for encoded in encoded_bars]
