"""Every name that appears in a user's files. A failure here means that the file format changed."""

import json
from pathlib import Path

import msgspec
import pytest

from livecomp.capture.journal_format import get_journal_directory
from livecomp.capture.take_files import get_takes_directory
from livecomp.config.preset import Preset
from livecomp.engine.commands.registry import ACTIONS
from livecomp.melody.request import ChordWindow, Rating
from livecomp.storage.models import list_styles
from livecomp.storage.presets import PresetLibrary, save_preset
from livecomp.storage.program_numbers import ProgramNumbersFile, get_program_numbers_path
from livecomp.storage.ratings import RatingLog, get_ratings_path
from livecomp.storage.settings import MappingsFile, Settings, get_mappings_path, get_settings_path
from livecomp.theory.chord import AnalyzedChordSpan, Chord
from livecomp.theory.key import Key
from livecomp.theory.pitch import Note
from livecomp.timing.meter import Meter

# For each schema: the keys of each table ("" is the top level), and the values of each enumeration.
PRESET_NAMES = {
    "": """version number description model mode tempo blues program knobs evolution feel voices
        meter key chart song form lowest highest band""",
    "version": "1",
    "mode": "melody bass",
    "form": "song solo blues",
    "knobs": "density register range tension repetition swing dynamics adventure intensity",
    "evolution": """population generations window_bars joint rhythms pitches rhythm_order
        pitch_order shortest longest rest_chance pitch_spread mutations keep_in_scale crossover
        crossover_rate selection evaluator classes evaluator_weight aim_weight taste_weight
        syncopation""",
    "evolution.rhythms": "markov patterns uniform",
    "evolution.pitches": "absolute relative walk gaussian",
    "evolution.mutations": """point transpose invert move merge split rotate sort mirror repitch
        sequence echo restate regroove breathe approach resample""",
    "evolution.crossover": "splice one-point intermediate none",
    "evolution.selection": "truncation crowding sharing deterministic proportional",
    "evolution.evaluator": "boosted tree net ratings none",
    "feel": "articulation velocity accent contour taper",
    "voices": "rules channel_each",
    "voices.rules": "bach classic jazz pop",
}
SETTINGS_NAMES = {
    "": "version preset rig",
    "version": "1",
    "rig": """in_port out_port clock_port clock send_clock in_channel out_channel backing_channel
        offset_ms split pedal_inverted thru click count_in backing rest_on_lift make_room theme
        thru_channel program_change band mute_drums mute_bass mute_comping drums_level bass_level
        comping_level drums_channel bass_channel""",
    "rig.clock": "internal external",
    "rig.theme": "dark light terminal",
}
MAPPINGS_NAMES = {
    "": "version mapping",
    "version": "1",
    "mapping": "kind channel number action value mode",
    "mapping.kind": "control note nrpn transport",
    "mapping.mode": "relative relative_64 lsb latching",
}
PROGRAM_NUMBERS_NAMES = {"": "version numbers", "version": "1"}
MAPPING_ACTIONS = """
    beat_one half_time double_time tempo_lock
    play panic tap faster slower click count_in mute demo latch latch_seventh looper backing
    key_lock transpose_up transpose_down freeze vary renew redo back forward end_phrase ending like
    dislike rate audition undo_rating reset_taste trade motif make_room split rest_on_lift
    pedal_inverted thru next_preset previous_preset mode save_preset save_bars save_take density
    save_score loop_bars section clear_section keep
    register range tension repetition swing dynamics adventure intensity tempo
    band mute_drums mute_bass mute_comping chart_up chart_down
"""


def collect_stored_names(type_info, path=""):
    """Return the keys or enumeration values at each dotted path of a msgspec type."""
    match type_info:
        case msgspec.inspect.LiteralType():
            return {path: set(map(str, type_info.values))}
        case msgspec.inspect.CollectionType():
            return collect_stored_names(type_info.item_type, path)
        case msgspec.inspect.UnionType(types=(msgspec.inspect.LiteralType() as literal, _)):
            return collect_stored_names(literal, path)
        case msgspec.inspect.StructType():
            names = {path: {field.encode_name for field in type_info.fields}}
            for field in type_info.fields:
                names |= collect_stored_names(field.type, f"{path}.{field.encode_name}".lstrip("."))
            return names
    return {}


@pytest.mark.parametrize(
    ("schema", "expected"),
    [
        (Preset, PRESET_NAMES),
        (Settings, SETTINGS_NAMES),
        (MappingsFile, MAPPINGS_NAMES),
        (ProgramNumbersFile, PROGRAM_NUMBERS_NAMES),
    ],
)
def test_toml_keys_and_values(schema, expected):
    actual = collect_stored_names(msgspec.inspect.type_info(schema))
    assert actual == {path: set(names.split()) for path, names in expected.items()}


def test_mapping_actions():
    assert set(ACTIONS) == set(MAPPING_ACTIONS.split())


def test_bundled_preset_names_and_program_numbers():
    numbers = {entry.name: entry.number for entry in PresetLibrary().entries}
    assert numbers == {
        "pop": 0,
        "ballad": 1,
        "jazz": 2,
        "blues": 3,
        "folk": 4,
        "ambient": 5,
        "chorale": 6,
        "bossa": 7,
        "funk": 8,
    }


def test_bundled_style_names():
    assert set(list_styles()) == {"ambient", "ballad", "blues", "folk", "jazz", "pop"}


def test_rating_keys_and_field_order():
    chord = Chord(root=9, intervals=(0, 3, 7), bass=4)
    span = AnalyzedChordSpan(
        start=0, length=2880, chord=chord, key=Key(tonic=2, is_minor=True), scale_mask=0xAB5
    )
    window = ChordWindow(
        meter=Meter(numerator=6, denominator=8),
        bar_count=2,
        harmony=(span,),
        next_chord=Chord.from_root(5),
    )
    note = Note(start=240, length=480, pitch=69, velocity=90)
    log = RatingLog(list_styles()["jazz"])
    log.add_rating(Rating(window=window, notes=(note,), score=7))
    log.reset_ratings()
    log.undo_last()

    entries = [json.loads(line) for line in log.path.read_text().splitlines()]
    rating_id, reset_id = entries[0]["id"], entries[1]["id"]
    stored_span = [0, 2880, [9, [0, 3, 7], 4], [2, True], 0xAB5]
    stored_rating = {
        "window": [[6, 8], 2, [stored_span], [5, [0, 4, 7], 5]],
        "notes": [[240, 480, 69, 90]],
        "score": 7,
    }
    assert entries == [
        {"version": 1, "action": "rate", "id": rating_id, "rating": stored_rating},
        {"version": 1, "action": "reset", "id": reset_id, "rating": None},
        {"version": 1, "action": "undo", "id": reset_id, "rating": None},
    ]


@pytest.mark.parametrize(
    ("get_path", "expected"),
    [
        (get_settings_path, "settings.toml"),
        (get_mappings_path, "mappings.toml"),
        (get_program_numbers_path, "preset-numbers.toml"),
        (get_takes_directory, "takes"),
        (get_journal_directory, "capture"),
        (lambda: save_preset("Solo", Preset()), "presets/Solo.toml"),
        (lambda: save_preset(None, Preset()), "presets/saved.toml"),
        (lambda: get_ratings_path(list_styles()["jazz"]), "ratings/jazz.jsonl"),
    ],
)
def test_path_names(home, get_path, expected):
    assert get_path() == home / expected


def test_user_models_directory_name(home):
    model_path = home / "models" / "waltz.npz"
    model_path.parent.mkdir(parents=True)
    model_path.touch()
    assert list_styles()["waltz"] == model_path


def test_replaced_presets_directory_name(home):
    save_preset("Solo", Preset())
    save_preset("Solo", Preset(tempo=90))
    assert len(list(home.glob("presets/replaced/Solo-????????-??????.toml"))) == 1


@pytest.mark.skipif(not Path("/").is_absolute(), reason="the hash is of a POSIX path")
def test_ratings_file_name_hashes_path_of_external_model():
    assert get_ratings_path("/styles/Model.npz").name == "model-ad2949ae.jsonl"
