"""Detects that the output is routed back to the input, so that the loop can be broken."""

from collections import deque
from typing import NamedTuple

from livecomp.midi_protocol import (
    KEY_PRESSURE,
    MESSAGE_TYPE_MASK,
    NOTE_ON,
    PROGRAM_CHANGE,
    SUSTAIN,
)

ECHO_TIMEOUT_S = 0.05  # shorter than the fastest key repetition
MAX_TRACKED_MESSAGES = 256
# Consecutive echoes that prove a loop. One or two can be a performer who doubles the melody, and
# a moving controller often returns to a recent value without any loop.
MIN_NOTE_ECHO_COUNT = 3
MIN_OTHER_ECHO_COUNT = 60
MIN_MISSED_ECHO_COUNT = 6  # consecutive messages without an echo that prove the loop is gone


class _SentMessage(NamedTuple):
    time_s: float
    message: tuple[int, ...]
    is_thru: bool


class FeedbackDetector:
    """Matches input messages against the output of the last `ECHO_TIMEOUT_S`.

    A keyboard that is layered on the thru channel repeats each forwarded message once. So a match
    with a thru message counts only when it recurs, as it does in a loop.
    """

    def __init__(self) -> None:
        self.is_loop_detected = False
        self._sent: deque[_SentMessage] = deque(maxlen=MAX_TRACKED_MESSAGES)
        self._thru_matches: deque[_SentMessage] = deque(maxlen=MAX_TRACKED_MESSAGES)
        self._echo_count = 0
        self._missed_echo_count = 0

    def record_output(self, now_s: float, message: tuple[int, ...], is_thru: bool) -> None:
        self._expire_messages(now_s)
        self._sent.append(_SentMessage(now_s, message, is_thru))

    def check_echo(self, now_s: float, message: tuple[int, ...]) -> bool:
        """Register an input message. Return True if it is an echo that must be dropped."""
        self._expire_messages(now_s)
        sent = next((sent for sent in self._sent if sent.message == message), None)
        if sent is None:
            return False
        is_note = message[0] < KEY_PRESSURE
        if not is_note and message[1] != SUSTAIN and sent is self._sent[-1]:
            return True  # an echo or an unchanged controller value: redundant in either case
        self._sent.remove(sent)
        if sent.is_thru and not self.is_loop_detected and not self._check_recurrence(now_s, sent):
            return False
        self._echo_count += 1
        self._missed_echo_count = 0
        message_type = message[0] & MESSAGE_TYPE_MASK
        min_echo_count = MIN_NOTE_ECHO_COUNT if message_type == NOTE_ON else MIN_OTHER_ECHO_COUNT
        if self._echo_count >= min_echo_count:
            self.is_loop_detected = True
        return self.is_loop_detected or message_type == PROGRAM_CHANGE

    def _check_recurrence(self, now_s: float, sent: _SentMessage) -> bool:
        """Register a match with `sent`. Return True if it also matched in `ECHO_TIMEOUT_S`."""
        matches = self._thru_matches
        while matches and matches[0].time_s < now_s - ECHO_TIMEOUT_S:
            matches.popleft()
        has_recurred = any(match.message == sent.message for match in matches)
        matches.append(sent._replace(time_s=now_s))
        return has_recurred

    def _expire_messages(self, now_s: float) -> None:
        while self._sent and self._sent[0].time_s < now_s - ECHO_TIMEOUT_S:
            self._sent.popleft()
            self._echo_count = 0
            self._missed_echo_count += 1
            if self._missed_echo_count >= MIN_MISSED_ECHO_COUNT:
                self.is_loop_detected = False
