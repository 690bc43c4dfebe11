"""Finds the repeating chord progression in what was just played.

Bar ranges include `start_bar` and exclude `end_bar`.
"""

from collections.abc import Sequence
from itertools import pairwise

from livecomp.theory.chord import Chord, ChordSpan, format_chord
from livecomp.theory.key import Key
from livecomp.theory.spans import SpanT, get_span_at
from livecomp.timing.meter import Meter

MAX_LOOP_BARS = 32
DEFAULT_LOOP_BARS = 8  # for a long progression in which nothing repeats
MAX_LATE_BARS = 2  # the performer may miss chord changes while reaching for the looper key
# A cycle must repeat for its own length and for at least this many bars...
MIN_REPEATED_BARS = 4
# ...or, if it explains every bar played, for its own length or this many bars.
MIN_REPEATED_BARS_IF_COMPLETE = 2
MIN_OFFSET_CHANGES = 3


def get_chord_identity(chord: Chord | None) -> tuple[int, int | None] | None:
    """Return the root and the third, which do not depend on how a chord is voiced."""
    return None if chord is None else (chord.root, chord.third)


def _sample_chords_by_beat(
    spans: Sequence[SpanT], meter: Meter, start_bar: int, end_bar: int
) -> list[list[Chord | None]]:
    """Return the chord in the middle of each beat, indexed by [bar][beat]."""
    beat_offsets = range(meter.beat_ticks // 2, meter.bar_ticks, meter.beat_ticks)
    return [
        [get_span_at(spans, bar * meter.bar_ticks + offset).chord for offset in beat_offsets]
        for bar in range(start_bar, end_bar)
    ]


def find_cycle_bars(
    spans: Sequence[SpanT], meter: Meter, start_bar: int, end_bar: int, max_cycle_bars: int
) -> int | None:
    """Return the period, in bars, with which the chords before `end_bar` have repeated longest."""
    bars_newest_first = [
        [get_chord_identity(chord) for chord in bar_chords]
        for bar_chords in reversed(_sample_chords_by_beat(spans, meter, start_bar, end_bar))
    ]
    bar_count = len(bars_newest_first)
    best_cycle_bars, max_repeated_bars = None, 0
    for cycle_bars in range(1, min(max_cycle_bars, bar_count - 1) + 1):
        repeated_bars = 0
        for bar, earlier_bar in zip(
            bars_newest_first, bars_newest_first[cycle_bars:], strict=False
        ):
            if bar != earlier_bar:
                break
            repeated_bars += 1
        if repeated_bars == bar_count - cycle_bars:
            required_bars = min(cycle_bars, MIN_REPEATED_BARS_IF_COMPLETE)
        else:
            required_bars = max(cycle_bars, MIN_REPEATED_BARS)
        if repeated_bars >= required_bars and repeated_bars > max_repeated_bars:
            best_cycle_bars, max_repeated_bars = cycle_bars, repeated_bars
    return best_cycle_bars


def find_bar_offset(spans: Sequence[ChordSpan], meter: Meter, start_tick: int) -> int:
    """Return how many ticks after the bar lines the performer's bars begin.

    It is 0 unless the first chord from `start_tick` on, and most changes, are at one such offset.
    """
    offsets = [span.start % meter.bar_ticks for span in spans if span.start >= start_tick]
    if len(offsets) < MIN_OFFSET_CHANGES or 0 in offsets:
        return 0
    return offsets[0] if 2 * offsets.count(offsets[0]) >= len(offsets) else 0


def find_chord_loop(
    spans: Sequence[ChordSpan],
    meter: Meter,
    start_tick: int,
    tick: int,
    bar_count: int | None = None,
) -> tuple[tuple[ChordSpan, ...], int]:
    """Find the progression played from `start_tick` to about `tick`, or its last `bar_count` bars.

    Return its spans, counted from 0, and a tick where it begins.
    """
    start_bar, end_bar = _find_played_bars(spans, meter, start_tick, tick)
    if bar_count:
        loop_bars, end_bar = _find_last_bars(spans, meter, start_bar, tick, bar_count)
    else:
        loop_bars, end_bar = _find_aligned_loop_bars(spans, meter, start_bar, end_bar)
    loop_start, loop_end = (end_bar - loop_bars) * meter.bar_ticks, end_bar * meter.bar_ticks
    change_ticks = (span.start for span in spans if loop_start < span.start < loop_end)
    loop_spans = tuple(
        ChordSpan(start - loop_start, end - start, get_span_at(spans, start).chord)
        for start, end in pairwise([loop_start, *change_ticks, loop_end])
    )
    return loop_spans, loop_start


def _find_aligned_loop_bars(
    spans: Sequence[ChordSpan], meter: Meter, start_bar: int, end_bar: int
) -> tuple[int, int]:
    """Return the length in bars and the end bar of the repeating progression."""
    loop_bars, end_bar = _find_loop_bars(spans, meter, start_bar, end_bar)

    # Begin the loop where the performer began it, if that iteration is known to be the same.
    aligned_end_bar = end_bar - (end_bar - start_bar) % loop_bars
    aligned_cycle_bars = find_cycle_bars(spans, meter, start_bar, aligned_end_bar, MAX_LOOP_BARS)
    if loop_bars in (aligned_cycle_bars, aligned_end_bar - start_bar):
        end_bar = aligned_end_bar
    return loop_bars, end_bar


def _find_last_bars(
    spans: Sequence[ChordSpan], meter: Meter, start_bar: int, tick: int, bar_count: int
) -> tuple[int, int]:
    """Return `bar_count`, or as many bars as were played, and the bar at which they end."""
    current_bar, bar_offset = divmod(tick, meter.bar_ticks)
    first_chord = get_span_at(spans, (current_bar - bar_count) * meter.bar_ticks).chord
    has_restarted = get_chord_identity(spans[-1].chord) == get_chord_identity(first_chord)
    has_new_chord = spans[-1].start >= current_bar * meter.bar_ticks
    is_past_end = has_restarted or (bar_offset < meter.beat_ticks and not has_new_chord)
    end_bar = current_bar if is_past_end and 2 * bar_offset < meter.bar_ticks else current_bar + 1
    end_bar = max(end_bar, start_bar + 1)
    return min(max(bar_count, 1), end_bar - start_bar), end_bar


def _find_played_bars(
    spans: Sequence[ChordSpan], meter: Meter, start_tick: int, tick: int
) -> tuple[int, int]:
    """Return the bar range to search. It excludes a current bar that has only just begun."""
    bar_ticks = meter.bar_ticks
    current_bar, bar_offset = divmod(tick, bar_ticks)
    start_bar = max(max(start_tick, spans[0].start) // bar_ticks, current_bar - 2 * MAX_LOOP_BARS)
    first_chord = get_span_at(spans, start_bar * bar_ticks).chord
    is_on_first_chord = get_chord_identity(spans[-1].chord) == get_chord_identity(first_chord)
    has_just_restarted = is_on_first_chord and bar_offset < bar_ticks // 2
    has_just_ended = bar_offset < meter.beat_ticks and spans[-1].start < current_bar * bar_ticks
    end_bar = current_bar if has_just_ended or has_just_restarted else current_bar + 1
    # An anticipated first chord belongs to a bar that has not begun.
    return start_bar, max(end_bar, start_bar + 1)


def _find_loop_bars(
    spans: Sequence[ChordSpan], meter: Meter, start_bar: int, end_bar: int
) -> tuple[int, int]:
    """Return the loop length in bars, and `end_bar` without trailing bars of missed changes."""
    for late_bars in range(MAX_LATE_BARS + 1):
        cycle_end_bar = end_bar - late_bars
        cycle_bars = find_cycle_bars(spans, meter, start_bar, cycle_end_bar, MAX_LOOP_BARS)
        if cycle_bars and (not late_bars or spans[-1].start <= cycle_end_bar * meter.bar_ticks):
            return cycle_bars, cycle_end_bar
    bar_count = end_bar - start_bar
    return bar_count if bar_count <= MAX_LOOP_BARS else DEFAULT_LOOP_BARS, end_bar


def format_chord_loop(spans: Sequence[ChordSpan], meter: Meter, key: Key) -> str:
    """Return the loop as one line of a chart, quantized to beats."""
    bar_texts = []
    for chords in _sample_chords_by_beat(spans, meter, 0, spans[-1].end // meter.bar_ticks):
        symbols = (format_chord(chord, key) for chord in chords[:: _get_beats_per_symbol(chords)])
        bar_texts.append(" ".join(symbols))
    return " | ".join(bar_texts)


def _get_beats_per_symbol(chords: Sequence[Chord | None]) -> int:
    """Return the size of the largest equal groups of beats in which the chord does not change."""
    beat_count = len(chords)
    return next(
        group_size
        for group_size in range(beat_count, 0, -1)
        if beat_count % group_size == 0
        and all(chords[beat] == chords[beat - beat % group_size] for beat in range(beat_count))
    )
