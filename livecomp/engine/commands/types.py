"""The commands that the engine accepts, as msgspec tagged structs.

A command decorated with `@register_action` can be bound to a key, listed in the palette and mapped
to a MIDI control. Its tag is its action name in `mappings.toml`, so the tag must never change.
Definition order is display order. The base class selects the handler of a `RuntimeCommand`,
`ToggleDeviceSetting` or `SetKnob`; any other command has its own row in `dispatch.HANDLERS`.
"""

from typing import Literal

from livecomp.config.knobs import Knobs
from livecomp.config.preset import PresetEntry
from livecomp.engine.commands.base import (
    Command,
    MappingTarget,
    RuntimeCommand,
    SetKnob,
    ToggleDeviceSetting,
    register_action,
)
from livecomp.engine.melody.kept_phrase import KeptPhrase
from livecomp.theory.chart.model import Chart
from livecomp.theory.chord import Chord, ChordSpan
from livecomp.theory.key import Key
from livecomp.timing.meter import Meter

KNOB_NAMES: tuple[str, ...] = Knobs.__struct_fields__
SCALE_DEGREES = tuple(range(1, 8))
SECTION_NUMBERS = (1, 2, 3, 4)
KNOB_RANGE = (0.0, 1.0)
TEMPO_CONTROL_RANGE_BPM = (40.0, 230.5)  # 1.5 BPM per controller step


@register_action("Transport", "Play or stop")
class TogglePlayback(Command, frozen=True, tag="play"):
    """Stop if playing; otherwise start, after a count-in if that is enabled."""


@register_action("Transport", "Panic: stop and silence every note")
class Panic(Command, frozen=True, tag="panic"):
    """Stop, cancel MIDI learn, and send All Notes Off and All Sound Off."""


@register_action("Transport", "Tap the tempo")
class TapTempo(Command, frozen=True, tag="tap"):
    """Register one beat of a tapped tempo and phase. While stopped, a bar of taps counts in."""


@register_action("Transport", "Mark this beat as beat one")
class MarkDownbeat(Command, frozen=True, tag="beat_one"):
    """Make the nearest beat the first of a bar."""


@register_action("Transport", "Half time")
class HalveTempo(Command, frozen=True, tag="half_time"):
    """Count half as fast."""


@register_action("Transport", "Double time")
class DoubleTempo(Command, frozen=True, tag="double_time"):
    """Count twice as fast."""


@register_action("Transport", "Lock the tempo, or follow again")
class ToggleTempoLock(Command, frozen=True, tag="tempo_lock"):
    """Keep the tempo that was found; if the tempo is fixed, follow the performer."""


@register_action("Transport", "Raise the tempo by 2 BPM")
class IncreaseTempo(Command, frozen=True, tag="faster"):
    """Raise the tempo by one step."""


@register_action("Transport", "Lower the tempo by 2 BPM")
class DecreaseTempo(Command, frozen=True, tag="slower"):
    """Lower the tempo by one step."""


@register_action("Transport", "Click on or off")
class ToggleClick(ToggleDeviceSetting, frozen=True, tag="click"):
    """Enable or disable the metronome."""


@register_action("Transport", "Count-in on or off")
class ToggleCountIn(ToggleDeviceSetting, frozen=True, tag="count_in"):
    """Enable or disable the one-bar count-in."""


@register_action("Transport", "Mute or unmute the built-in synth")
class ToggleMute(RuntimeCommand, frozen=True, tag="mute"):
    """Mute or unmute the built-in synth."""


@register_action("Transport", "Play a demonstration")
class PlayDemo(Command, frozen=True, tag="demo"):
    """Load and play the demonstration chart."""


@register_action("Chords", "Hold the triad on a scale degree", values=SCALE_DEGREES)
class LatchTriad(Command, frozen=True, tag="latch"):
    """Hold the diatonic triad on `degree` of the current key."""

    degree: int


@register_action("Chords", "Hold the seventh chord on a scale degree", values=SCALE_DEGREES)
class LatchSeventh(Command, frozen=True, tag="latch_seventh"):
    """Hold the diatonic seventh chord on `degree` of the current key."""

    degree: int


@register_action("Chords", "Loop the chords just played, or drop the loop or chart")
class ToggleChordLoop(Command, frozen=True, tag="looper"):
    """Loop the progression just played, or clear the active loop or chart."""


@register_action("Chords", "Loop only the last bars", values=(4, 8))
class LoopLastBars(Command, frozen=True, tag="loop_bars"):
    """Loop the chords of the last `bar_count` bars."""

    bar_count: int


@register_action("Chords", "Backing chords on or off")
class ToggleBacking(ToggleDeviceSetting, frozen=True, tag="backing"):
    """Enable or disable backing chords on the output port."""


@register_action("Chords", "Band on or off")
class ToggleBand(Command, frozen=True, tag="band"):
    """Enable or disable the drums, the bass and the comping."""


@register_action("Chords", "Mute the band's drums")
class ToggleMuteDrums(ToggleDeviceSetting, frozen=True, tag="mute_drums"):
    """Mute or unmute the band's drums."""


@register_action("Chords", "Mute the band's bass")
class ToggleMuteBass(ToggleDeviceSetting, frozen=True, tag="mute_bass"):
    """Mute or unmute the band's bass."""


@register_action("Chords", "Mute the band's comping")
class ToggleMuteComping(ToggleDeviceSetting, frozen=True, tag="mute_comping"):
    """Mute or unmute the band's comping."""


@register_action("Chords", "Lock or unlock the key")
class ToggleKeyLock(Command, frozen=True, tag="key_lock"):
    """Lock the key to `key`. With None, lock the current key or unlock a locked one."""

    key: Key | None = None


@register_action("Chords", "Transpose the chart or loop up")
class TransposeChartUp(Command, frozen=True, tag="chart_up"):
    """Raise the chords of the chart by one semitone."""


@register_action("Chords", "Transpose the chart or loop down")
class TransposeChartDown(Command, frozen=True, tag="chart_down"):
    """Lower the chords of the chart by one semitone."""


@register_action("Chords", "Transpose the output up")
class TransposeUp(Command, frozen=True, tag="transpose_up"):
    """Raise the output transposition by one semitone."""


@register_action("Chords", "Transpose the output down")
class TransposeDown(Command, frozen=True, tag="transpose_down"):
    """Lower the output transposition by one semitone."""


@register_action("Phrase", "Freeze or unfreeze the melody")
class ToggleFreeze(Command, frozen=True, tag="freeze"):
    """Loop the last bars of the melody, or release the frozen loop."""


@register_action("Phrase", "Vary the melody a little")
class VaryPhrase(Command, frozen=True, tag="vary"):
    """Request a close variation of the current phrase."""


@register_action("Phrase", "Start a new melody")
class RegeneratePhrase(Command, frozen=True, tag="renew"):
    """Replace the current phrase with an unrelated one."""


@register_action("Phrase", "Redo one bar and keep the rest", values=tuple(range(1, 9)))
class RegenerateBar(Command, frozen=True, tag="redo"):
    """Freeze the phrase and regenerate bar `bar_number` of it, counted from 1."""

    bar_number: int


@register_action("Phrase", "Step back to an earlier phrase")
class StepBack(Command, frozen=True, tag="back"):
    """Loop the previous phrase in the phrase history."""


@register_action("Phrase", "Step forward to a later phrase")
class StepForward(Command, frozen=True, tag="forward"):
    """Loop the next phrase in the phrase history; after the last, resume improvising."""


@register_action("Phrase", "End the phrase on the next beat")
class EndPhrase(Command, frozen=True, tag="end_phrase"):
    """Play a closing note, rest until a bar line and begin a new phrase."""


@register_action("Phrase", "Play an ending and stop")
class PlayEnding(Command, frozen=True, tag="ending"):
    """Play a final note on a bar line and stop."""


@register_action("Sections", "Store a section, or switch to it", values=SECTION_NUMBERS)
class SelectSection(Command, frozen=True, tag="section"):
    """Store the chords and the phrase if the slot is empty; else play it from the next bar."""

    slot_number: int


@register_action("Sections", "Clear a section", values=SECTION_NUMBERS)
class ClearSection(Command, frozen=True, tag="clear_section"):
    """Empty a section slot. What is playing continues."""

    slot_number: int


@register_action("Sections", "Keep the phrase for later runs")
class KeepPhrase(Command, frozen=True, tag="keep"):
    """Store the frozen or the last heard phrase under a generated name."""


@register_action("Ratings", "Like the phrase")
class LikePhrase(Command, frozen=True, tag="like"):
    """Give the phrase a high rating."""


@register_action("Ratings", "Dislike the phrase")
class DislikePhrase(Command, frozen=True, tag="dislike"):
    """Give the phrase a low rating."""


@register_action("Ratings", "Rate the phrase", values=tuple(range(1, 11)))
class RatePhrase(Command, frozen=True, tag="rate"):
    """Rate the phrase with `score`, from 1 to 10."""

    score: int


@register_action("Ratings", "Audition the next candidate", has_optional_value=True)
class AuditionCandidate(Command, frozen=True, tag="audition"):
    """Loop candidate `index` of the current phrase; with None, the next candidate."""

    index: int | None = None


@register_action("Ratings", "Undo the last rating")
class UndoRating(RuntimeCommand, frozen=True, tag="undo_rating"):
    """Undo the last rating or reset of the active style."""


@register_action("Ratings", "Forget the ratings of this style")
class ResetRatings(RuntimeCommand, frozen=True, tag="reset_taste"):
    """Discard all ratings of the active style."""


@register_action("Soloing", "Trade fours, twos or eights, or stop trading")
class CycleTrading(Command, frozen=True, tag="trade"):
    """Select the next trading turn length."""


@register_action("Soloing", "Use your last solo notes as the motif")
class CaptureMotif(Command, frozen=True, tag="motif"):
    """Base the next phrase on the performer's recent solo line."""


@register_action("Soloing", "Leave room for your solo, on or off")
class ToggleMakeRoom(ToggleDeviceSetting, frozen=True, tag="make_room"):
    """Enable or disable resting while the performer solos."""


@register_action("Keyboard", "Split at the next key pressed, or clear the split")
class SetSplit(Command, frozen=True, tag="split"):
    """Split the keyboard at `pitch`. With None, clear the split or wait for a key to set it."""

    pitch: int | None = None


@register_action("Keyboard", "Rest when your hands lift, on or off")
class ToggleRestOnLift(ToggleDeviceSetting, frozen=True, tag="rest_on_lift"):
    """Enable or disable resting while no input note sounds."""


@register_action("Keyboard", "Invert the sustain pedal")
class TogglePedalInversion(ToggleDeviceSetting, frozen=True, tag="pedal_inverted"):
    """Invert the polarity of the sustain pedal."""


@register_action("Keyboard", "MIDI thru on or off")
class ToggleThru(ToggleDeviceSetting, frozen=True, tag="thru"):
    """Enable or disable forwarding of input to the output port."""


@register_action("Presets", "Next preset")
class SelectNextPreset(Command, frozen=True, tag="next_preset"):
    """Select the next preset in the library."""


@register_action("Presets", "Previous preset")
class SelectPreviousPreset(Command, frozen=True, tag="previous_preset"):
    """Select the previous preset in the library."""


@register_action("Presets", "Switch between melody and bass mode")
class ToggleMode(Command, frozen=True, tag="mode"):
    """Switch between melody mode and bass mode immediately."""


@register_action("Presets", "Save the settings as a preset")
class SavePreset(RuntimeCommand, frozen=True, tag="save_preset"):
    """Save the current settings as preset `name`; with None, under a generated name."""

    name: str | None = None


@register_action("Saving", "Save the last 8 bars as MIDI")
class SaveLastBars(RuntimeCommand, frozen=True, tag="save_bars"):
    """Save the last bars of the take as a MIDI file."""


@register_action("Saving", "Save the whole take as MIDI")
class SaveTake(RuntimeCommand, frozen=True, tag="save_take"):
    """Save the whole take as a MIDI file."""


@register_action("Saving", "Save the whole take as a lead sheet")
class SaveLeadSheet(RuntimeCommand, frozen=True, tag="save_score"):
    """Save the whole take as a MusicXML file."""


@register_action("Knobs", "Density", value_range=KNOB_RANGE)
class SetDensity(SetKnob, frozen=True, tag="density"):
    """Set the density knob."""


@register_action("Knobs", "Register", value_range=KNOB_RANGE)
class SetRegister(SetKnob, frozen=True, tag="register"):
    """Set the register knob."""


@register_action("Knobs", "Range", value_range=KNOB_RANGE)
class SetRange(SetKnob, frozen=True, tag="range"):
    """Set the range knob."""


@register_action("Knobs", "Tension", value_range=KNOB_RANGE)
class SetTension(SetKnob, frozen=True, tag="tension"):
    """Set the tension knob."""


@register_action("Knobs", "Repetition", value_range=KNOB_RANGE)
class SetRepetition(SetKnob, frozen=True, tag="repetition"):
    """Set the repetition knob."""


@register_action("Knobs", "Swing", value_range=KNOB_RANGE)
class SetSwing(SetKnob, frozen=True, tag="swing"):
    """Set the swing knob."""


@register_action("Knobs", "Dynamics", value_range=KNOB_RANGE)
class SetDynamics(SetKnob, frozen=True, tag="dynamics"):
    """Set the dynamics knob."""


@register_action("Knobs", "Adventure", value_range=KNOB_RANGE)
class SetAdventure(SetKnob, frozen=True, tag="adventure"):
    """Set the adventure knob."""


@register_action("Knobs", "Intensity", value_range=KNOB_RANGE)
class SetIntensity(SetKnob, frozen=True, tag="intensity"):
    """Set the intensity knob."""


@register_action("Knobs", "Tempo", value_range=TEMPO_CONTROL_RANGE_BPM)
class SetTempo(Command, frozen=True, tag="tempo"):
    """Set the tempo in quarter notes per minute."""

    bpm: float


# Commands that only the user interface and the runners send. Their tags are not stored.


class Stop(Command, frozen=True, tag="stop"):
    """Stop playback."""


class RecallPhrase(Command, frozen=True, tag="recall_phrase"):
    """Loop `phrase`, or a variation of it, in the current key and over the current chords."""

    phrase: KeptPhrase
    is_varied: bool = False


class PlayKeptPhrase(Command, frozen=True, tag="play_phrase"):
    """Loop `phrase` with its own chords, from the next bar line."""

    phrase: KeptPhrase


class RenamePhrase(RuntimeCommand, frozen=True, tag="rename_phrase"):
    """Rename the kept phrase `name`."""

    name: str
    new_name: str


class ExportPhrase(RuntimeCommand, frozen=True, tag="export_phrase"):
    """Write the kept phrase `name` to the takes directory."""

    name: str
    suffix: Literal[".mid", ".musicxml"]


class SetMeter(Command, frozen=True, tag="meter"):
    """Change the meter. While playing, its first bar begins immediately."""

    meter: Meter


class SetStopTick(Command, frozen=True, tag="stop_tick"):
    """Close the last phrase and stop at `tick`."""

    tick: int


class SetChart(Command, frozen=True, tag="chart"):
    """Follow `chart` from the next bar line; with None, follow the performer's chords."""

    chart: Chart | None


class SetProgression(Command, frozen=True, tag="progression"):
    """Follow `spans` in a loop that begins at tick 0. `labels` are (tick, section label) pairs."""

    spans: tuple[ChordSpan, ...]
    labels: tuple[tuple[int, str], ...] = ()


class SetChord(Command, frozen=True, tag="chord"):
    """Latch `chord` without starting playback. None means no chord."""

    chord: Chord | None


class AdjustKnob(Command, frozen=True, tag="adjust_knob"):
    """Add `delta` to the position of the knob `knob_name`."""

    knob_name: str
    delta: float


class SelectPreset(Command, frozen=True, tag="preset"):
    """Select the preset called `name`."""

    name: str


class SelectProgram(Command, frozen=True, tag="program"):
    """Select the preset with Program Change number `number`."""

    number: int


class ReplacePresetLibrary(Command, frozen=True, tag="preset_library"):
    """Replace the library. The selected preset is reloaded if its entry differs."""

    entries: tuple[PresetEntry, ...]


class UpdateDeviceSettings(Command, frozen=True, tag="device_settings"):
    """Validate and apply `changes`, which maps `DeviceSettings` field names to values."""

    changes: dict[str, str | int | float | bool | None]


class ReleaseInput(Command, frozen=True, tag="release_input"):
    """Release all input keys and pedals, because an input port has closed."""


class LearnMapping(Command, frozen=True, tag="learn"):
    """Map the next MIDI control that moves to `target`; with None, cancel MIDI learn."""

    target: MappingTarget | None


class RemoveMapping(Command, frozen=True, tag="remove_mapping"):
    """Remove every MIDI mapping to `target`."""

    target: MappingTarget
