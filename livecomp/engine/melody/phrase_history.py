"""The phrases that were played earlier, for stepping back and for rating."""

from collections import deque

from livecomp.engine.melody.segment import MelodySegment

MAX_HISTORY_LENGTH = 64


class PhraseHistory:
    """A bounded list of past phrases. Depth 1 is the most recent."""

    def __init__(self) -> None:
        self._segments: deque[MelodySegment] = deque(maxlen=MAX_HISTORY_LENGTH)

    def __len__(self) -> int:
        return len(self._segments)

    def get_segment(self, depth: int) -> MelodySegment:
        return self._segments[-depth]

    def add_segment(self, segment: MelodySegment) -> None:
        """Append `segment`, unless it has no notes or equals the most recent one."""
        if segment.notes and (not self._segments or self._segments[-1] != segment):
            self._segments.append(segment)

    def clear_segments(self) -> None:
        self._segments.clear()
