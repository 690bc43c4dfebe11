from hypothesis import given
from hypothesis import strategies as st

from livecomp.engine.snapshot import RollNote
from livecomp.timing.meter import Meter
from livecomp.tui.panels.piano_roll import build_note_grid
from livecomp.tui.panels.piano_roll_axes import LANES_PER_ROW, PitchAxis, PitchRange, TimeAxis
from livecomp.tui.view_state import ViewState
from tests.tui.status_fixtures import PLAYING, replace_snapshot

ROLL_NOTES = st.builds(
    RollNote,
    st.integers(-20_000, 20_000),
    st.integers(0, 30_000),
    st.integers(0, 127),
    st.sampled_from(["played", "planned", "performer"]),
    st.booleans(),
)


@given(
    notes=st.lists(ROLL_NOTES, max_size=12),
    width=st.integers(1, 200),
    row_count=st.integers(1, 60),
    meter=st.sampled_from([Meter(4, 4), Meter(6, 8), Meter(1, 32), Meter(4, 1)]),
)
def test_notes_lie_within_the_grid_in_pitch_order(notes, width, row_count, meter):
    state = ViewState(replace_snapshot(PLAYING, roll_notes=tuple(notes), meter=meter))
    lane_count = row_count * LANES_PER_ROW
    pitch_axis = PitchAxis.from_range(PitchRange.from_snapshot(state.snapshot), lane_count)
    lanes = [pitch_axis.pitch_to_lane(pitch) for pitch in sorted(note.pitch for note in notes)]
    assert lanes == sorted(lanes)
    assert all(0 <= lane < lane_count for lane in lanes)
    grid = build_note_grid(state, TimeAxis.from_snapshot(state.snapshot, width), pitch_axis)
    assert {len(row) for row in (*grid.rows.values(), grid.empty_row)} == {width}
    assert grid.rows.keys() <= set(range(row_count))
