"""The lines of the main screen in each state. These tests run without Textual."""

import pytest
from msgspec.structs import replace

from livecomp.engine.commands import types as commands
from livecomp.engine.commands.base import Command
from livecomp.engine.commands.types import KNOB_NAMES
from livecomp.engine.events import Notification
from livecomp.engine.snapshot import ChartOutline
from livecomp.midi_protocol import NOTE_ON
from livecomp.theory.chart.model import Section
from livecomp.theory.chart.parser import parse_chart
from livecomp.timing.meter import Meter
from livecomp.tui.key_bindings import get_key_label
from livecomp.tui.screen_layout import ScreenLayout
from livecomp.tui.state_hints import select_hints
from livecomp.tui.styled_text import measure_width
from livecomp.tui.view_state import ViewState
from tests.tui.status_fixtures import (
    ALL_MODES_ACTIVE,
    AUDITION,
    BASS_MODE,
    CHART,
    IN_SECTION,
    LOOPING,
    NO_DEVICES,
    PLAYING,
    READY,
    replace_snapshot,
)
from tests.tui.virtual_session import VirtualSession


def compose_rows(status, width=80, height=24, layout=None):
    lines = (layout or ScreenLayout()).compose_lines(ViewState(status), width, height)
    return ["".join(span.text for span in line) for line in lines]


@pytest.mark.parametrize(
    ("status", "expected_text"),
    [
        (PLAYING, "132 BPM following 4/4 bar 5 section A preset jazz"),
        (replace_snapshot(CHART, chorus_number=3), "bar 2 of 2 section A, chorus 3 jazz"),
        (replace_snapshot(PLAYING, section_label="Verse"), "bar 5 Verse preset jazz"),
        (IN_SECTION, "bar 2 of 2 section B → C preset jazz"),
        (replace_snapshot(PLAYING, section_slots=("stored", "empty")), "bar 5 preset jazz"),
        (replace_snapshot(PLAYING, meter=Meter(6, 8)), "88 BPM (dotted quarter) following 6/8"),
        (replace_snapshot(PLAYING, follow_status="external"), "132 BPM from MIDI clock"),
        (replace_snapshot(PLAYING, playback_status="counting", tick=-900), "bar 1 "),
    ],
)
def test_top_line_has_tempo_bar_section_and_preset(status, expected_text):
    assert expected_text in " ".join(compose_rows(status)[0].split())


@pytest.mark.parametrize("size", [(80, 24), (200, 60)])
def test_evolution_numbers_are_only_in_the_detail_view(size):
    layout = ScreenLayout()
    numbers = ("generation 142", "fitness", "0.86", "diversity")
    text = "".join(compose_rows(PLAYING, *size, layout))
    assert not any(number in text for number in numbers)
    layout.toggle_view()
    text = "".join(compose_rows(PLAYING, *size, layout))
    assert all(number in text for number in numbers)


def test_bass_mode_shows_no_knobs():
    text = "".join(compose_rows(BASS_MODE, 160, 48))
    assert not any(name in text for name in (*KNOB_NAMES, "knobs"))


@pytest.mark.parametrize(
    ("status", "expected_hints"),
    [
        (READY, "p presets  P MIDI ports"),
        (replace_snapshot(READY, chart_text="C | G"), "space play  c edit chart  l drop chart"),
        (replace_snapshot(READY, playback_status="waiting"), "O clock settings"),
        (replace_snapshot(PLAYING, follow_status="unsure"), "b tap tempo  J mark beat one"),
        (replace_snapshot(PLAYING, follow_status="listening", chord_source="latch"), "l loop"),
        (PLAYING, "l loop chords  f freeze melody  s save 8 bars"),
        (LOOPING, "l drop loop  f freeze melody  F9 store section A"),
        (CHART, "l drop chart  p presets  ctrl+b band on/off  j trade fours"),
        (replace_snapshot(CHART, trading_turn_bars=8), "j stop trading"),
        (replace_snapshot(PLAYING, frozen_bar_count=4), "f unfreeze  v vary melody"),
        (replace_snapshot(PLAYING, history_depth=2), ", earlier phrase  . later phrase"),
        (IN_SECTION, "l leave section"),
        (AUDITION, "a next candidate  g like  h dislike  f end audition"),
        (BASS_MODE, "/ melody mode  k lock key"),
    ],
)
def test_key_hints_follow_the_state(status, expected_hints):
    assert expected_hints in compose_rows(status)[-1]
    assert all(get_key_label(command) for command, _ in select_hints(ViewState(status)))


def test_screen_says_that_it_is_listening_until_the_tempo_is_found():
    session, layout = VirtualSession(bpm=None), ScreenLayout()
    assert "READY" in compose_rows(session.status, layout=layout)[0]
    screens = []
    for pitches in ((48, 52, 55), (45, 48, 52), (41, 45, 48), (43, 47, 50)) * 2:
        for velocity, duration_s in ((80, 1.1), (0, 0.1)):
            for pitch in pitches:
                session.runner.handle_midi((NOTE_ON, pitch, velocity))
            session.run_for(duration_s)
        screens.append("\n".join(compose_rows(session.status, layout=layout)))
    assert all(text in screens[0] for text in ("LISTENING", "Keep playing", "b tap tempo"))
    assert all(text in screens[-1] for text in ("PLAYING", "following", "l loop chords"))


def test_stopping_a_section_offers_to_play_it_and_to_save_the_take():
    layout = ScreenLayout()
    compose_rows(IN_SECTION, layout=layout)
    stopped = replace_snapshot(NO_DEVICES, section_slots=("empty", "stored"))
    rows = compose_rows(stopped, layout=layout)
    assert "F10 play section B  S save the take" in rows[-1]
    assert "New here" not in "".join(rows)


def test_no_line_exceeds_the_screen_at_any_size():
    outline = ChartOutline("A long title " * 9, "Gb", (Section("Introduction and verse", 0, 4),))
    song = replace_snapshot(ALL_MODES_ACTIVE, chart_outline=outline, preset_name="鍵盤" * 30)
    message = replace(song, device_errors=("No sound card. " * 40,))
    layout = ScreenLayout()
    for width, height in ((0, 0), (1, 1), (200, 3), (7, 40), (40, 12), (80, 24), (120, 20)):
        for status in (NO_DEVICES, song, message, AUDITION, BASS_MODE):
            for _ in range(2):
                layout.toggle_view()
                state = ViewState(status, notification="Saved. " * 99)
                lines = layout.compose_lines(state, width, height)
                assert len(lines) == height
                assert width < 80 or max(map(measure_width, lines)) <= width


def test_cached_panels_never_show_an_outdated_state():
    """Outside the piano roll, which has a history, the lines equal those of a new layout."""
    session, layout = VirtualSession(), ScreenLayout()
    for command in (
        commands.LatchTriad(6),
        commands.AdjustKnob("range", 0.2),
        commands.ToggleKeyLock(),
        commands.SetChart(parse_chart("Am / / E7 | F G")),
        commands.ToggleClick(),
        commands.CycleTrading(),
        commands.SelectNextPreset(),
        commands.ToggleFreeze(),
        commands.ToggleMode(),
    ):
        session.send(command)
        for _ in range(8):
            session.run_for(0.13)
            cached_rows = compose_rows(session.status, layout=layout)
            new_rows = compose_rows(session.status)
            assert cached_rows[:7] + cached_rows[-3:] == new_rows[:7] + new_rows[-3:]


def test_engine_accepts_every_hinted_command_while_a_chart_plays():
    session = VirtualSession()
    session.send(commands.PlayDemo())
    session.run_for(9)
    hinted_commands = [command for command, _ in select_hints(ViewState(session.status))]
    for command in reversed(hinted_commands):  # stopping is last
        if isinstance(command, Command):
            session.send(command)
    assert session.get_events(Notification) == []
    assert session.status.snapshot.playback_status == "ready"
