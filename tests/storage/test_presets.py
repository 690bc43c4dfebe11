import subprocess
import sys

import pytest
from click.testing import CliRunner

from livecomp.cli.presets import presets_command
from livecomp.config.knobs import Knobs
from livecomp.config.preset import Preset
from livecomp.errors import UserError
from livecomp.storage.models import save_model
from livecomp.storage.paths import get_bundled_directory
from livecomp.storage.presets import DEFAULT_PRESET, PresetLibrary, load_preset, save_preset


def assign_and_save_numbers():
    """Open the library as a new run would, and return the number of each preset by name."""
    library = PresetLibrary()
    library.save_program_numbers()
    return {entry.name: entry.number for entry in library.entries}


# Loading


def test_bundled_presets_load_with_unique_reserved_numbers():
    assert PresetLibrary().errors == ()
    numbers = assign_and_save_numbers()
    assert set(numbers) == {path.stem for path in get_bundled_directory("presets").glob("*.toml")}
    assert DEFAULT_PRESET in numbers
    assert len(set(numbers.values())) == len(numbers)
    assert all(number in range(16) for number in numbers.values())


def test_preset_with_txt_suffix_is_reported(user_presets):
    (user_presets / "set.toml.txt").write_text("tempo = 90")
    (error,) = PresetLibrary().errors
    assert "named set.toml." in error


def test_model_name_or_path_is_loaded_as_a_preset_with_default_settings(user_presets, home):
    model_path = home / "models" / "waltz.npz"
    model_path.parent.mkdir()
    save_model(model_path, "style", {})
    for name_or_path in ("waltz", model_path.as_posix()):
        entry = load_preset(name_or_path)
        assert (entry.name, entry.model_file) == ("waltz", str(model_path))


@pytest.mark.parametrize(
    "content",
    [
        b"tempo = 90\n[knobs]\nswing = 1\n",
        b"\xef\xbb\xbftempo = 90.0\r\n\r\n[knobs]\r\nswing = 1.0",
        b"tempo = 90\r[knobs]\rswing = 1\r",
        b"# " + b"." * 200 + b"\n\ttempo\t=\t90  # slow\nknobs.swing = 1\n",
    ],
)
def test_load_accepts_bom_line_endings_and_name_variants(user_presets, content):
    (user_presets / "Cafe\u0301.TOML").write_bytes(content)
    (user_presets / "._Cafe.toml").write_bytes(b"\0\5\26\7")
    for name in ("CAFÉ", "café.toml"):
        assert load_preset(name).preset == Preset(tempo=90, knobs=Knobs(swing=1))
    assert PresetLibrary().errors == ()


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        ("tmepo = 90", "Unknown key `tmepo` - at `$`. Did you mean tempo?"),
        ('"a\\u001b[2J" = 1', "Unknown key `a [2J`"),
        ("density = 1", "belongs under [knobs]"),
        ("[knobs]\ntempo = 90", "belongs at the top"),
        ("[knobs]\nzzz = 1", "Choose from density, register"),
        ('tempo = "90"', "Expected `float`, got `str` - at `$.tempo`"),
        ("tempo = inf", "Expected `float` <= 400.0 - at `$.tempo`"),
        ("tempo = 0x" + "f" * 9000, "out of range - at `$.tempo`"),
        ("[knobs]\nswing = nan", "Expected `float` >= 0.0 - at `$.knobs.swing`"),
        ("number = 1.5", "Expected `int | null`, got `float` - at `$.number`"),
        ("blues = 1", "Expected `bool`, got `int` - at `$.blues`"),
        ('mode = "base"', "Invalid value 'base' - at `$.mode`. Did you mean bass?"),
        ('mode = "zzz"', "Choose from bass, melody."),
        ("knobs = 2020-01-01", "Expected `object`, got `date` - at `$.knobs`"),
        ('[evolution]\nmutations = ["move", "pont"]', "`$.evolution.mutations[1]`. Did you mean"),
        ("[evolution]\nrhythms = []", "of length >= 1 - at `$.evolution.rhythms`"),
        ("[evolution]\nshortest = 32\nlongest = 1", "`shortest` must not be more"),
        ("new_key = 1\nversion = 2", "`version` is 2, but this livecomp reads version 1"),
        ('model = "jaz"', "Did you mean jazz?"),
        ('model = "\\u0000"', "`model`"),
        ('model = "' + "x" * 5000 + '"', "`model`"),
        ('model = "C:\\Users\\me.npz"', "with / in paths"),
        ("\nmodel = pop\n", "line 2"),
        ("model = “pop”", "straight quotes"),
        ("tempo = 90\ntempo = 80\n", "Cannot overwrite a value (at line 2"),
        ("blues = True", "blues = true"),
        ("a = " + "[" * 5000, "nested"),
        ("a." * 5000 + "a = 1", "dots"),
        ("#" * 300_000, "over 256 kB"),
        ("tempo = 90".encode("utf-16"), "UTF-8"),
    ],
    ids=lambda value: repr(value[:24]),
)
def test_invalid_preset_is_reported_and_others_still_load(user_presets, content, expected_message):
    path = user_presets / "bad.toml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(UserError, match=r"bad\.toml") as raised:
        load_preset("bad")
    assert expected_message in str(raised.value)
    assert len(str(raised.value)) < 600
    assert assign_and_save_numbers() == {"pop": 0, "jazz": 1}


def test_unknown_name_suggests_similar_preset(user_presets):
    with pytest.raises(UserError, match=r"'jaz'\. Did you mean jazz\?"):
        load_preset("jaz")


def test_loading_and_polling_write_no_file(user_presets, home):
    (user_presets / "a.toml").write_text("")
    assert load_preset("a").number == 16
    PresetLibrary().poll_files()
    assert list(home.iterdir()) == [user_presets]


# The `presets` command


def test_presets_command_does_not_import_numpy():
    code = (
        "import sys; from livecomp.cli.presets import presets_command; "
        "presets_command([], standalone_mode=False); sys.exit('numpy' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_presets_command_lists_valid_presets_and_reports_invalid_ones(user_presets):
    (user_presets / "[b]x.toml").write_text('description = "two\\nlines\\u001b[2J"')
    (user_presets / "bad.toml").write_text("tempo = 1")
    result = CliRunner().invoke(presets_command)
    assert result.stdout.splitlines() == ["  0  pop", "  1  jazz", " 16  [b]x  two lines [2J"]
    assert "bad.toml: Expected `float` >= 20.0 - at `$.tempo`" in result.stderr


def test_presets_command_saves_listed_numbers(user_presets):
    (user_presets / "z.toml").write_text("")
    CliRunner().invoke(presets_command)
    (user_presets / "a.toml").write_text("")
    assert load_preset("z").number == 16


# Program Change numbers


def test_user_preset_overrides_bundled_preset_and_inherits_number(user_presets):
    (user_presets / "Jazz.toml").write_text("tempo = 222")
    assert load_preset("jazz").preset.tempo == 222
    assert assign_and_save_numbers() == {"pop": 0, "Jazz": 1}


def test_numbers_stay_reserved_for_deleted_and_invalid_presets(user_presets):
    for name in ("deleted", "invalid"):
        (user_presets / f"{name}.toml").write_text("")
    assert assign_and_save_numbers() == {"pop": 0, "jazz": 1, "deleted": 16, "invalid": 17}

    (user_presets / "deleted.toml").unlink()
    (user_presets / "invalid.toml").write_text("not TOML")
    (user_presets / "added.toml").write_text("number = 17")
    assert assign_and_save_numbers() == {"pop": 0, "jazz": 1, "added": 18}
    assert "invalid has that number. It has number 18" in PresetLibrary().errors[-1]

    for name in ("deleted", "invalid"):
        (user_presets / f"{name}.toml").write_text("")
    expected = {"pop": 0, "jazz": 1, "deleted": 16, "invalid": 17, "added": 18}
    assert assign_and_save_numbers() == expected


def test_copy_of_bundled_preset_gets_user_number(user_presets, bundled_directory):
    content = (bundled_directory / "presets" / "jazz.toml").read_bytes()
    (user_presets / "copy.toml").write_bytes(content)
    assert assign_and_save_numbers() == {"pop": 0, "jazz": 1, "copy": 16}
    assert "reserved for bundled presets" in PresetLibrary().errors[0]


def test_invalid_numbers_file_is_reported_and_not_overwritten(user_presets, home):
    (home / "preset-numbers.toml").write_text("numbers = 3")
    (user_presets / "a.toml").write_text("")
    assert assign_and_save_numbers()["a"] == 16
    assert "at `$.numbers`" in PresetLibrary().errors[0]
    assert (home / "preset-numbers.toml").read_text() == "numbers = 3"


def test_failure_to_save_numbers_is_reported_by_one_poll(user_presets, home):
    (home / "preset-numbers.toml").touch(0o444)
    (user_presets / "a.toml").write_text("")
    library = PresetLibrary()
    library.save_program_numbers()
    assert "read-only" in library.errors[0]
    assert [library.poll_files(), library.poll_files()] == [True, False]


# Polling


@pytest.fixture
def external_path(user_presets, tmp_path):
    """A preset file outside the presets directory."""
    path = tmp_path / "gig.toml"
    path.write_text("tempo = 80")
    return path


def test_poll_detects_edit(external_path):
    library = PresetLibrary(str(external_path))
    assert not library.poll_files()
    external_path.write_text("tempo = 120")
    assert library.poll_files()
    assert library.get_requested_entry().preset.tempo == 120


def test_poll_ignores_file_truncated_during_save(external_path):
    library = PresetLibrary(str(external_path))
    external_path.write_text("")
    assert not library.poll_files()


def test_poll_keeps_last_valid_version_until_file_is_fixed(external_path):
    library = PresetLibrary(str(external_path))
    external_path.write_text("tempo = 5")
    assert library.poll_files()
    assert "at `$.tempo`" in library.errors[0]
    assert library.entries[-1].preset.tempo == 80
    assert not library.poll_files()

    external_path.write_text("tempo = 50")
    assert library.poll_files()
    assert (library.get_requested_entry().preset.tempo, library.errors) == (50, ())


def test_poll_detects_added_and_removed_files(user_presets, external_path):
    library = PresetLibrary(str(external_path))
    (user_presets / "new.toml").write_text("")
    assert library.poll_files()
    assert library.get_entry("new").number == 16

    (user_presets / "new.toml").unlink()
    assert library.poll_files()
    assert [entry.name for entry in library.entries] == ["pop", "jazz", "gig"]


def test_saved_preset_supersedes_external_file_of_same_name(user_presets, external_path):
    (user_presets / "gig.toml").write_text("tempo = 70")
    library = PresetLibrary(external_path)
    library.poll_files()
    assert library.get_entry("gig").preset.tempo == 80

    save_preset("gig", Preset(tempo=90))
    library.poll_files()
    assert library.get_entry("gig").preset.tempo == 90
    assert external_path.read_text() == "tempo = 80"


def test_poll_detects_created_and_changed_model(user_presets):
    (user_presets / "own.toml").write_text('model = "own.npz"')
    library = PresetLibrary()
    (user_presets / "own.npz").write_bytes(b"1")
    assert library.poll_files()
    assert library.errors == library.changed_model_files == ()

    (user_presets / "own.npz").write_bytes(b"22")
    assert library.poll_files()
    assert library.changed_model_files == (library.get_entry("own").model_file,)


# Saving


def test_relative_model_path_stays_valid_after_saving_elsewhere(
    user_presets, tmp_path, monkeypatch
):
    directory = tmp_path / "gig"
    directory.mkdir()
    (directory / "tune.npz").touch()
    (directory / "a.toml").write_text('model = "tune"')
    monkeypatch.chdir(tmp_path)
    save_preset("b", load_preset("gig/a.toml").preset)
    assert load_preset("b").model_file == str(directory / "tune.npz")


def test_save_writes_relative_path_for_model_in_presets_directory(user_presets):
    (user_presets / "tune.npz").touch()
    (user_presets / "a.toml").write_text('model = "tune.npz"')
    assert 'model = "./tune.npz"' in save_preset("b", load_preset("a").preset).read_text()


def test_saved_copy_of_bundled_preset_keeps_style_name_and_drops_number(user_presets):
    assert 'model = "jazz"' in save_preset("copy", load_preset("jazz").preset).read_text()
    assert assign_and_save_numbers()["jazz"] == 1
    assert PresetLibrary().errors == ()


@pytest.mark.parametrize(
    "name", ["../../up", "a/b\\c", "CON", "nul.x", "..", "", None, "é" * 300, "x.toml", "a\0\udcff"]
)
def test_save_sanitizes_name_and_round_trips(user_presets, name):
    preset = Preset(tempo=77, knobs=Knobs(density=0.9))
    path = save_preset(name, preset)
    assert path.parent == user_presets
    assert path.name.split(".")[0].lower() not in ("con", "nul", "")
    assert load_preset(path.stem).preset == preset


def test_overwriting_keeps_number_and_backs_up_each_version(user_presets):
    (user_presets / "Set.toml").write_text("number = 40  # comment")
    for tempo in (60, 70):
        assert save_preset("set", Preset(tempo=tempo, number=1)) == user_presets / "Set.toml"
    entry = load_preset("set")
    assert (entry.number, entry.preset.tempo) == (40, 70)
    backups = sorted(path.read_text() for path in (user_presets / "replaced").iterdir())
    assert backups[0] == "number = 40  # comment"
    assert "tempo = 60" in backups[1]


def test_save_does_not_overwrite_invalid_file(user_presets):
    (user_presets / "set.toml").write_text("not TOML")
    assert save_preset("set", Preset()).stem == "set-2"
    assert (user_presets / "set.toml").read_text() == "not TOML"


def test_save_without_name_uses_numbered_default(user_presets):
    assert [save_preset(None, Preset()).stem for _ in range(2)] == ["saved", "saved-2"]
