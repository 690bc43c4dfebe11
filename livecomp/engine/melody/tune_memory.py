"""The bars that the melody has played, and the search for those whose chords are returning."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from livecomp.config.knobs import Knobs
from livecomp.engine.melody.segment import MelodySegment
from livecomp.melody.request import Phrase
from livecomp.theory.form import NO_ROOT, PHRASE_BARS, BarChords

MAX_STORED_BARS = 1024  # over 40 minutes of 4/4 at 96 BPM
# These bound the time of a search, for each pattern of roots.
MAX_CANDIDATE_COUNT, MAX_TRANSPOSED_CANDIDATE_COUNT = 10, 4
MAX_CONTEXT_BARS = 8
MIN_SECOND_ENDING_CONTEXT_BARS = 2
MIN_TRANSPOSED_ROOT_COUNT = 3

# The score of a match. Each bar with equal chords adds 1.
MISMATCH_SCORE = -0.5
SAME_POSITION_SCORE = 0.6
SAME_KEY_SCORE = 0.4
CONTEXT_BAR_SCORE = 0.1


class BarIdentity(NamedTuple):
    """What a bar is matched by. `section_bar` is its index within its section."""

    chords: BarChords
    theme: str
    section_bar: int


class TuneOrigin(NamedTuple):
    """How a tune was generated, and how often it has since been recalled without a change."""

    preset_name: str
    knobs: Knobs
    phrase: Phrase  # without its candidates
    unchanged_count: int = 0


class PlayedBar(NamedTuple):
    """One bar of the performance. `origin` is None if its notes must not be recalled."""

    identity: BarIdentity
    segment: MelodySegment  # a note may extend past its end
    origin: TuneOrigin | None


class TuneMatch(NamedTuple):
    """Earlier `bars` whose chords, raised by `transposition` semitones, are those of a window."""

    bars: Sequence[PlayedBar]
    transposition: int  # 0 to 11
    mismatched_bars: tuple[int, ...]  # indices of the bars whose chords differ
    is_adjacent: bool  # `bars` end where the window starts


class TuneMemory:
    """The last MAX_STORED_BARS bars, in playing order."""

    def __init__(self) -> None:
        self.bars: deque[PlayedBar] = deque(maxlen=MAX_STORED_BARS)

    def add_bars(self, bars: Iterable[PlayedBar]) -> None:
        self.bars.extend(bars)

    def clear_bars(self) -> None:
        self.bars.clear()


def find_match(
    bars: Sequence[PlayedBar],
    window: Sequence[BarIdentity],
    known_half_bars: int,
    is_usable: Callable[[TuneOrigin], bool],
) -> TuneMatch | None:
    """Return the best match of `window`, which follows `bars`; the latest of equally good ones.

    Only the first `known_half_bars` of `window` are certain. A predicted chord that differs is not
    a mismatch.
    """
    best_match, best_score = None, 0.0
    for start in _find_candidates(bars, window):
        match, score = _score_candidate(bars, start, window, known_half_bars)
        if score > best_score and (origin := bars[start].origin) and is_usable(origin):
            best_match, best_score = match, score
    return best_match


def _find_candidates(bars: Sequence[PlayedBar], window: Sequence[BarIdentity]) -> list[int]:
    """Return the latest indices of `bars` that are worth scoring, selected by their roots.

    They have the roots of `window`, only its first root, or its roots transposed.
    """
    roots = bytes([bar.identity.chords.root for bar in bars])
    window_roots = bytes([identity.chords.root for identity in window])
    if window_roots[0] == NO_ROOT:
        return []

    def iter_starts(pattern: bytes) -> Iterator[int]:
        start = max(0, len(bars) - len(window) + 1)
        while (start := roots.rfind(pattern, 0, start + len(pattern) - 1)) >= 0:
            if bars[start].origin and bars[start].identity.theme == window[0].theme:
                yield start

    starts = {*islice(iter_starts(window_roots), MAX_CANDIDATE_COUNT)}
    starts.update(islice(iter_starts(window_roots[:1]), MAX_CANDIDATE_COUNT))
    for shift in range(1, 12):
        pattern = bytes([(root + shift) % 12 for root in window_roots])
        starts.update(islice(iter_starts(pattern), MAX_TRANSPOSED_CANDIDATE_COUNT))
    return sorted(starts, reverse=True)


def _is_transposition(earlier: BarChords, later: BarChords, semitones: int) -> bool:
    has_same_root = later.root == NO_ROOT or (earlier.root + semitones) % 12 == later.root
    return has_same_root and earlier.shape == later.shape


def _score_candidate(
    bars: Sequence[PlayedBar], start: int, window: Sequence[BarIdentity], known_half_bars: int
) -> tuple[TuneMatch | None, float]:
    """Return the match at `start` and its score, or (None, 0) if the evidence is too weak."""
    source = bars[start : start + len(window)]
    semitones = (window[0].chords.root - source[0].identity.chords.root) % 12
    equal_count, mismatched_bars = 0, []
    for index, (bar, identity) in enumerate(zip(source, window, strict=True)):
        earlier, later = bar.identity.chords, identity.chords
        if not bar.origin:
            return None, 0.0
        if _is_transposition(earlier, later, semitones):
            equal_count += 1
        elif 2 * index + 1 < known_half_bars or (
            2 * index < known_half_bars and (earlier.root + semitones) % 12 != later.root
        ):
            mismatched_bars.append(index)
    if 2 * len(mismatched_bars) > len(window):
        return None, 0.0

    context_bars = 0
    while context_bars < min(start, MAX_CONTEXT_BARS) and _is_transposition(
        bars[start - 1 - context_bars].identity.chords,
        bars[-1 - context_bars].identity.chords,
        semitones,
    ):
        context_bars += 1
    is_adjacent = start + len(window) == len(bars)
    is_same_position = source[0].identity.section_bar == window[0].section_bar
    is_labeled_return = is_same_position and bool(window[0].theme)
    has_context = context_bars >= MIN_SECOND_ENDING_CONTEXT_BARS
    if semitones:
        is_distinctive = len({each.chords.root for each in window}) >= MIN_TRANSPOSED_ROOT_COUNT
        is_accepted = equal_count == len(window) >= PHRASE_BARS and (
            is_distinctive or has_context or is_labeled_return
        )
    else:
        is_consequent = is_adjacent and window[0].section_bar == PHRASE_BARS and equal_count > 1
        is_accepted = (
            equal_count >= PHRASE_BARS - 1
            or equal_count + context_bars >= PHRASE_BARS
            or is_consequent
            or is_labeled_return
        )
    if not is_accepted or not any(bar.segment.notes for bar in source):
        return None, 0.0
    score = (
        equal_count
        + MISMATCH_SCORE * len(mismatched_bars)
        + SAME_POSITION_SCORE * is_same_position
        + SAME_KEY_SCORE * (not semitones)
        + CONTEXT_BAR_SCORE * context_bars
    )
    return TuneMatch(source, semitones, tuple(mismatched_bars), is_adjacent), score
