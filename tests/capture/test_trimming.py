import pytest
from hypothesis import given
from hypothesis import strategies as st

from livecomp.capture.score_builder import build_score
from livecomp.capture.trimming import trim_take
from livecomp.engine.events import CaptureEvent
from livecomp.midi_protocol import (
    ALL_NOTES_OFF,
    CONTROL_CHANGE,
    NOTE_OFF,
    NOTE_ON,
    RESET_CONTROLLERS,
    SUSTAIN,
)
from livecomp.timing.meter import Meter
from tests.capture.builders import (
    BAR_TICKS,
    build_bars,
    build_control,
    build_meta,
    build_note,
    summarize_notes,
)


@pytest.fixture
def last_two_bars():
    """Two bars of 3/4, trimmed from a take with notes on both sides of their first bar line."""
    start = 2 * BAR_TICKS + 1440
    events = [
        build_meta(0, Meter(4, 4)),
        build_meta(0, 100.0),
        build_meta(BAR_TICKS + 7, 132.0),
        build_meta(2 * BAR_TICKS, Meter(3, 4)),
        build_meta(2 * BAR_TICKS, "Dm"),
        build_meta(start + 1440, "G7"),
        build_control(9, SUSTAIN, 127),
        *build_note(0, 100, 40),
        *build_note(start - 400, 420, 41),  # only a legato overlap
        *build_note(start - 400, 900, 42),  # held over the bar line
        *build_note(start - 30, 500, 50, "Keys"),  # played early
        *build_note(start - 90, 60, 51, "Keys"),
        *build_note(start + 2400, 480, 43),
    ]
    return trim_take(build_score(sorted(events, key=lambda event: event.tick)), bar_count=2)


def test_last_bars_start_with_active_tempo_meter_marker_and_pedal(last_two_bars):
    assert last_two_bars.tempos == ((0, 132),)
    assert last_two_bars.meters == ((0, Meter(3, 4)),)
    assert last_two_bars.markers == ((0, "Dm"), (1440, "G7"))
    assert last_two_bars.parts[1].controls == ((0, SUSTAIN, 127), (2880, SUSTAIN, 0))


def test_last_bars_include_held_and_early_notes(last_two_bars):
    lead, keys = last_two_bars.parts
    assert summarize_notes(lead) == [(0, 500, 42), (2400, 480, 43)]
    assert summarize_notes(keys) == [(0, 60, 51), (0, 470, 50)]


@pytest.mark.parametrize("later_events", [[], build_note(16 * BAR_TICKS, 300, 99)])
def test_last_bars_are_counted_from_nearest_bar_line(later_events):
    take = trim_take(build_score(build_bars(0, 16) + later_events), bar_count=8)
    assert [note.pitch for note in take.parts[0].notes][:8] == list(range(8, 16))
    assert take.markers[0] == (0, "C8")


@pytest.mark.parametrize("bar_count", [None, 8])
def test_take_starts_at_first_bar_and_includes_anticipated_chord(bar_count):
    start = 5 * BAR_TICKS
    events = [
        *build_note(start - 40, 900, 48, "Keys"),
        *build_note(start, 240, 72),
        build_meta(start + 20, "C"),
    ]
    take = trim_take(build_score(events), bar_count)
    assert [summarize_notes(part) for part in take.parts] == [[(0, 240, 72)], [(0, 860, 48)]]
    assert take.markers == ((0, "C"),)


def test_no_events_give_empty_take():
    assert trim_take(build_score([]), 8).parts == ()


midi_messages = st.tuples(
    st.sampled_from((NOTE_OFF, NOTE_ON, NOTE_ON | 1, CONTROL_CHANGE)),
    st.sampled_from((60, SUSTAIN, RESET_CONTROLLERS, ALL_NOTES_OFF)),
    st.integers(0, 127),
)
payloads = midi_messages | st.sampled_from((Meter(7, 8), Meter(4, 4), 90.0, 140.0, "C", "G"))


@given(st.lists(st.tuples(st.integers(-480, 2000), payloads)), st.none() | st.integers(1, 8))
def test_any_events_give_sorted_take_from_tick_0(offsets_and_payloads, bar_count):
    events, max_tick = [], 0
    for offset, payload in offsets_and_payloads:
        events.append(CaptureEvent(max(max_tick + offset, 0), "Keys", payload))
        max_tick = max(max_tick, events[-1].tick)
    score = build_score(events)
    take = trim_take(score, bar_count)
    assert take.tempos[0][0] == take.meters[0][0] == 0
    for changes in (take.tempos, take.meters, take.markers, *(p.controls for p in take.parts)):
        ticks = [0, *(change[0] for change in changes)]
        assert ticks == sorted(ticks)
    assert all(note.start >= 0 and note.length > 0 for part in take.parts for note in part.notes)
    if bar_count is None:
        assert [len(part.notes) for part in take.parts] == [len(p.notes) for p in score.parts]
