"""Filters keyboard auto-repeat in a terminal, which reports no key releases.

A held key is reported once, again after the initial repeat delay, and then at the repeat rate.
The first repeat is indistinguishable from a second press, so it is deferred just long enough to
see whether more repeats follow.
"""

from enum import Enum, auto
from math import inf

MAX_REPEAT_INTERVAL_S = 0.11  # auto-repeat is faster than this, and a finger is slower
MIN_INITIAL_DELAY_S, MAX_INITIAL_DELAY_S = 0.18, 0.75  # before auto-repeat begins

# The token bucket for RepeatPolicy.RATE_LIMITED.
TOKENS_PER_S, MAX_TOKENS = 20, 10


class RepeatPolicy(Enum):
    """Which events of a held key are accepted."""

    ONCE = auto()  # only the first; a press that may be the first repeat is deferred
    ONCE_WITHOUT_DELAY = auto()  # as ONCE, but nothing is deferred, so the first repeat passes
    RATE_LIMITED = auto()  # up to TOKENS_PER_S each second
    UNLIMITED = auto()  # all, as when typing text


class KeyRepeatFilter:
    """Decides which key events to act on. Call `flush_deferred_keys` at `deadline_s`."""

    def __init__(self) -> None:
        self.deadline_s = inf  # when the deferred key counts as a real press
        self._deferred_keys: list[str] = []
        self._last_key = ""
        self._last_event_s = -inf
        self._tokens = float(MAX_TOKENS)

    def filter_key(self, now_s: float, key: str, policy: RepeatPolicy) -> list[str]:
        """Record an event for `key`, and return the keys to act on now, in order."""
        elapsed_s = now_s - self._last_event_s
        interval_s = elapsed_s if key == self._last_key else inf
        self._last_key, self._last_event_s = key, now_s
        self._tokens = min(MAX_TOKENS, self._tokens + elapsed_s * TOKENS_PER_S)
        deferred_keys = self.flush_deferred_keys()
        if policy is RepeatPolicy.UNLIMITED:
            return [*deferred_keys, key]
        if policy is RepeatPolicy.RATE_LIMITED:
            if self._tokens < 1:
                return deferred_keys
            self._tokens -= 1
        elif interval_s < MAX_REPEAT_INTERVAL_S:
            return []  # the key is held, so a deferred event was its first repeat
        elif policy is RepeatPolicy.ONCE and MIN_INITIAL_DELAY_S < interval_s < MAX_INITIAL_DELAY_S:
            self._deferred_keys, self.deadline_s = [key], now_s + MAX_REPEAT_INTERVAL_S
            return deferred_keys
        return [*deferred_keys, key]

    def flush_deferred_keys(self) -> list[str]:
        """Remove and return the deferred key, if any, as a list."""
        keys, self._deferred_keys, self.deadline_s = self._deferred_keys, [], inf
        return keys
