"""What real keyboards send: drum pads, MPE, layers, sound buttons and transport buttons."""

from io import BytesIO
from itertools import cycle

import mido
import pytest

from harness.engine_driver import EngineDriver, build_block_chord
from livecomp.capture.journal import downsample_events
from livecomp.capture.journal_format import decode_events, encode_events
from livecomp.capture.score_builder import build_score
from livecomp.capture.trimming import trim_take
from livecomp.config.harmony import HarmonySettings
from livecomp.config.preset import Preset, PresetEntry
from livecomp.engine.commands.types import ReleaseInput, SetMeter
from livecomp.engine.events import CaptureEvent
from livecomp.midi.files import encode_midi
from livecomp.theory.symbols import parse_chord
from livecomp.timing.meter import Meter

SYMBOLS = ("D", "Bm", "G", "A7")
MMC_PLAY, MMC_STOP = (0xF0, 0x7F, 0x7F, 6, 2, 0xF7), (0xF0, 0x7F, 0x10, 6, 1, 0xF7)


def send_messages(driver, *messages, interval_s=0.001):
    for message in messages:
        driver.handle_midi(message)
        driver.run_for(interval_s)


def recognize_over_pads(channels, pad_pitches, sends_note_offs=False, setup=(), **settings):
    """Play `SYMBOLS` with each key on the next of `channels`. Return the chord at each pad hit."""
    driver, channels, chords = EngineDriver(**settings), cycle(channels), []
    send_messages(driver, *setup)
    for symbol in SYMBOLS:
        keys = [(next(channels), pitch) for pitch in build_block_chord(symbol)]
        send_messages(driver, *((0x90 | channel, pitch, 80) for channel, pitch in keys))
        for index in range(4):
            for pitch in pad_pitches[index::4]:
                send_messages(driver, (0x99, pitch, 110), *[(0x89, pitch, 0)] * sends_note_offs)
            driver.run_for(0.5)
            chords.append(driver.snapshot.chord)
        send_messages(driver, *((0x80 | channel, pitch, 0) for channel, pitch in keys))
    return driver, chords


EXPECTED_CHORDS = [parse_chord(symbol) for symbol in SYMBOLS for _ in range(4)]


@pytest.mark.parametrize("sends_note_offs", [False, True])
@pytest.mark.parametrize("channels", [[0], [8], [1, 2, 2, 2], [0, 1, 2]])
def test_pads_do_not_change_the_chords(channels, sends_note_offs):
    driver, chords = recognize_over_pads(channels, [36, 44, 39, 46], sends_note_offs)
    assert chords == EXPECTED_CHORDS
    assert len(driver.get_captured_notes("Pads")) == len(EXPECTED_CHORDS)
    assert not driver.notifications


@pytest.mark.parametrize(
    ("channels", "options"),
    [
        (range(1, 16), {}),
        (range(14, -1, -1), {}),
        ([8, 9, 10, 11, 12], {}),
        ([9, 3, 5, 2], {"setup": [(0xB0, 101, 0), (0xB0, 100, 6), (0xB0, 6, 15)]}),
        ([9, *range(10, 16)], {"setup": [(0xE9, 0, 64)]}),
        ([9], {"in_channel": 10}),
    ],
)
def test_channel_10_is_pitched_for_mpe_or_as_the_input_channel(channels, options):
    driver, chords = recognize_over_pads(channels, [], **options)
    assert chords == EXPECTED_CHORDS
    assert not driver.get_captured_notes("Pads")


def test_pads_alone_start_nothing_and_go_thru_untransposed_on_channel_10():
    driver = EngineDriver(thru=True, config={"mode": "bass"})
    driver.send_action("transpose_up")
    send_messages(driver, *((0x99, pitch, 90) for pitch in (36, 40, 43)), interval_s=0.2)
    assert driver.snapshot.playback_status == "ready"
    assert driver.get_port_messages() == [(0x99, 36, 90), (0x99, 40, 90), (0x99, 43, 90)]
    assert ["input channel" in text for text in driver.notifications] == [True]


@pytest.mark.parametrize("bank", [[(0xB0, 0, 0), (0xB0, 32, 112)], [(0xB0, 0, 121), (0xB0, 32, 0)]])
def test_program_change_in_a_nonzero_bank_is_ignored(bank):
    driver = EngineDriver()
    send_messages(driver, *bank, (0xC0, 1), (0xC0, 6), interval_s=1)
    assert driver.snapshot.preset_name == "one"
    send_messages(driver, (0xB0, 0, 0), (0xB0, 32, 0), (0xC0, 1))
    assert driver.snapshot.preset_name == "two"
    send_messages(driver, *bank, (0xC0, 0), (0xC0, 6), interval_s=0.001)
    driver.run_for(10)
    send_messages(driver, (0xC0, 6))
    assert driver.snapshot.preset_name == "voices"


def test_program_change_can_be_disabled():
    driver = EngineDriver(program_change=False)
    send_messages(driver, (0xC0, 1))
    assert driver.snapshot.preset_name == "one"


@pytest.mark.parametrize(
    ("play", "stop"),
    [([MMC_PLAY], [MMC_STOP]), ([(0xFA,)], [(0xFC,)]), ([MMC_PLAY, (0xFB,)], [MMC_STOP, (0xFC,)])],
)
def test_transport_buttons_start_and_stop_the_internal_clock(play, stop):
    driver = EngineDriver("C | F")
    for messages, expected_status in ((play, "playing"), (play, "playing"), (stop, "ready")):
        send_messages(driver, *messages)
        driver.run_for(0.5)
        assert driver.snapshot.playback_status == expected_status


def test_echo_of_our_own_transport_messages_is_not_a_button_press():
    driver = EngineDriver("C | F", send_clock=True)
    driver.send_action("play")
    driver.run_for(1)
    driver.send_action("play")
    driver.send_action("play")
    driver.execute_command(SetMeter(Meter(3, 4)))
    driver.run_for(0.01)
    assert (0xFC,) in driver.get_port_messages()
    send_messages(driver, (0xFC,))
    assert driver.snapshot.playback_status == "playing"


@pytest.mark.parametrize("out_channel", range(1, 17))
def test_thru_and_voices_have_distinct_channels_other_than_10(out_channel):
    preset = Preset(mode="bass", harmony=HarmonySettings(channel_per_voice=True))
    config = {"preset_entry": PresetEntry("each", 20, preset, "one")}
    driver = EngineDriver(config=config, thru=True, out_channel=out_channel)
    driver.press_keys(48)
    driver.run_for(0.1)
    channels = driver.count_notes_by_channel().keys()
    assert len(channels) == 4
    assert (9 in channels) == (out_channel == 10)


@pytest.mark.parametrize("settings", [{"out_channel": 2}, {"thru_channel": 2}])
def test_layered_keyboard_is_not_a_feedback_loop(settings):
    driver = EngineDriver(thru=True, **settings)
    for symbol in SYMBOLS:
        keys = [(channel, pitch) for pitch in build_block_chord(symbol) for channel in (0, 1)]
        send_messages(driver, *((0x90 | channel, pitch, 80) for channel, pitch in keys))
        driver.run_for(2)
        assert driver.snapshot.chord == parse_chord(symbol)
        send_messages(driver, *((0x80 | channel, pitch, 0) for channel, pitch in keys))
    assert driver.get_note_ons()
    assert not driver.notifications


def test_bend_and_pressure_reach_the_saved_take_and_end_at_rest():
    driver = EngineDriver()
    driver.play_chords("C")
    send_messages(driver, (0xE0, 5, 100), (0xD0, 70), (0xA0, 48, 33), interval_s=0.1)
    driver.execute_command(ReleaseInput())
    driver.run_for(0.5)
    events = downsample_events(each for each in driver.events if isinstance(each, CaptureEvent))
    take = trim_take(build_score(decode_events(encode_events(events))), None)
    midi_file = mido.MidiFile(file=BytesIO(encode_midi(take)))
    (track,) = (track for track in midi_file.tracks if track.name == "Keys")
    expression_types = ("pitchwheel", "aftertouch", "polytouch")
    messages = [tuple(each.bytes()) for each in track if each.type in expression_types]
    assert messages[:3] == [(0xE2, 5, 100), (0xD2, 70), (0xA2, 48, 33)]
    assert set(messages[3:]) == {(0xE2, 0, 64), (0xD2, 0), (0xA2, 48, 0)}
