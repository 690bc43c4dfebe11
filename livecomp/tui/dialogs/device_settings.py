"""The picker options for device settings, MIDI ports and MIDI mappings."""

from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from livecomp.config.device_settings import MAX_LEVEL_PERCENT, MAX_OFFSET_MS
from livecomp.engine.commands.base import MappingTarget
from livecomp.engine.commands.types import LearnMapping, RemoveMapping, UpdateDeviceSettings
from livecomp.midi_protocol import CHANNEL_COUNT
from livecomp.theory.pitch import format_pitch
from livecomp.tui.dialogs.base import DialogResult
from livecomp.tui.dialogs.line_editor import LineEditor
from livecomp.tui.dialogs.picker import PickerDialog, PickerOption
from livecomp.tui.dialogs.prompt import PromptDialog, parse_number
from livecomp.tui.key_bindings import BINDINGS_BY_TARGET, get_target_label
from livecomp.tui.view_state import ViewState

SettingValue = str | int | float | bool | None
ValueLabels = Mapping[SettingValue, str]

ON_OFF: ValueLabels = {False: "off", True: "on"}
CHANNELS: ValueLabels = {channel: str(channel) for channel in range(1, CHANNEL_COUNT + 1)}
LEVELS: ValueLabels = {level: f"{level}%" for level in range(10, MAX_LEVEL_PERCENT + 1, 10)}
PIANO_KEYS: ValueLabels = {pitch: format_pitch(pitch) for pitch in range(21, 109)}


class SettingSpec(NamedTuple):
    """The label of a setting and of each of its values."""

    label: str
    value_labels: ValueLabels


# The fields of DeviceSettings that have a fixed set of values, in display order.
SETTING_SPECS = {
    "clock": SettingSpec(
        "Clock", {"internal": "internal", "external": "external: follow MIDI clock"}
    ),
    "send_clock": SettingSpec("Send MIDI clock", ON_OFF),
    "click": SettingSpec("Click", ON_OFF),
    "count_in": SettingSpec("Count-in", ON_OFF),
    "in_channel": SettingSpec("Input channel", {None: "all", **CHANNELS}),
    "out_channel": SettingSpec("Output channel", CHANNELS),
    "backing": SettingSpec("Send backing chords", ON_OFF),
    "backing_channel": SettingSpec(
        "Backing channel", {None: "after the output channel", **CHANNELS}
    ),
    "thru": SettingSpec("MIDI thru", ON_OFF),
    "thru_channel": SettingSpec("Thru channel", {None: "automatic", **CHANNELS}),
    "program_change": SettingSpec("Program Change selects a preset", ON_OFF),
    "split": SettingSpec("Keyboard split", {None: "none", **PIANO_KEYS}),
    "pedal_inverted": SettingSpec("Invert the sustain pedal", ON_OFF),
    "rest_on_lift": SettingSpec("Rest when your hands lift", ON_OFF),
    "make_room": SettingSpec("Leave room for your solo", ON_OFF),
    "theme": SettingSpec(
        "Theme", {"dark": "dark", "light": "light", "terminal": "the terminal's colors"}
    ),
    "band": SettingSpec("Band", {None: "only in the demonstration", True: "on", False: "off"}),
    "mute_drums": SettingSpec("Mute the drums", ON_OFF),
    "drums_level": SettingSpec("Drums level", LEVELS),
    "drums_channel": SettingSpec("Drums channel", CHANNELS),
    "mute_bass": SettingSpec("Mute the bass", ON_OFF),
    "bass_level": SettingSpec("Bass level", LEVELS),
    "bass_channel": SettingSpec("Bass channel", {None: "automatic", **CHANNELS}),
    "mute_comping": SettingSpec("Mute the comping", ON_OFF),
    "comping_level": SettingSpec("Comping level", LEVELS),
}


def _build_update(field: str, value: SettingValue) -> UpdateDeviceSettings:
    return UpdateDeviceSettings({field: value})


def build_setting_options(state: ViewState) -> list[PickerOption]:
    """Return one option for each setting, with those for timing first."""
    clock, send_clock, *others = (
        _build_setting_option(field, spec, state, is_toggle=len(spec.value_labels) == 2)
        for field, spec in SETTING_SPECS.items()
    )
    port_labels: ValueLabels = {name: name for name in state.status.available_inputs}
    clock_port_spec = SettingSpec("Clock comes from", {None: "the inputs", **port_labels})
    clock_port = _build_setting_option("clock_port", clock_port_spec, state, is_toggle=False)
    offset_ms = state.snapshot.device_settings.offset_ms
    offset = PickerOption(
        "Output offset", f"{offset_ms:g} ms", partial(_build_offset_prompt, offset_ms)
    )
    return [clock, clock_port, send_clock, offset, *others]


def _build_setting_option(
    field: str, spec: SettingSpec, state: ViewState, is_toggle: bool
) -> PickerOption:
    """Return an option that switches to the other value if `is_toggle`, or else lists them all."""
    current_value = getattr(state.snapshot.device_settings, field)
    result: DialogResult
    if is_toggle:
        other_value = next(value for value in spec.value_labels if value != current_value)
        result = _build_update(field, other_value)
    else:
        result = partial(PickerDialog, spec.label, partial(_build_value_options, field, spec))
    value_label = spec.value_labels.get(current_value, str(current_value))
    return PickerOption(spec.label, value_label, result)


def _build_value_options(field: str, spec: SettingSpec, state: ViewState) -> list[PickerOption]:
    current_value = getattr(state.snapshot.device_settings, field)
    return [
        PickerOption(label, "", _build_update(field, value), is_current=value == current_value)
        for value, label in spec.value_labels.items()
    ]


def _build_offset_prompt(offset_ms: float) -> PromptDialog:
    return PromptDialog(
        "Output offset",
        "In milliseconds. Below zero plays early, to make up for a slow synth.",
        LineEditor(f"{offset_ms:g}"),
        lambda text: _build_update("offset_ms", parse_number(text, -MAX_OFFSET_MS, MAX_OFFSET_MS)),
    )


def build_port_options(state: ViewState) -> list[PickerOption]:
    status, settings = state.status, state.snapshot.device_settings
    inputs = _build_direction_options(
        field="in_port",
        prefix="In ",
        default_label="every keyboard",
        configured_port=settings.in_port,
        available_ports=status.available_inputs,
        open_ports=status.open_inputs,
    )
    outputs = _build_direction_options(
        field="out_port",
        prefix="Out",
        default_label="a virtual port named livecomp",
        configured_port=settings.out_port,
        available_ports=status.available_outputs,
        open_ports=(status.open_output,),
    )
    return inputs + outputs


def _build_direction_options(
    field: str,
    prefix: str,
    default_label: str,
    configured_port: str | None,
    available_ports: Sequence[str],
    open_ports: Collection[str | None],
) -> list[PickerOption]:
    """Return the default, each available port, and `configured_port` if it is disconnected."""

    def build_option(port: str | None, detail: str, is_current: bool) -> PickerOption:
        label = f"{prefix}  {default_label if port is None else port}"
        return PickerOption(label, detail, _build_update(field, port), is_current)

    options = [build_option(None, "", is_current=configured_port is None)]
    for port in available_ports:
        is_open = port in open_ports
        # `configured_port` may be only part of a name, so the open port is the current one too.
        is_current = configured_port is not None and (port == configured_port or is_open)
        options.append(build_option(port, "open" if is_open else "", is_current))
    if not any(option.is_current for option in options):
        options.append(build_option(configured_port, "unplugged", is_current=True))
    return options


def build_mapping_options(state: ViewState) -> list[PickerOption]:
    """Return the existing mappings, then every target that can be learned, knobs first."""
    options = []
    for mapping in state.snapshot.mappings:
        target = MappingTarget(mapping.action, mapping.value)
        label = f"{mapping.control_label}: {get_target_label(target)}"
        options.append(PickerOption(label, "", partial(_build_mapping_editor, label, target)))
    learn_options = [
        PickerOption(binding.label, binding.group, LearnMapping(target))
        for target, binding in BINDINGS_BY_TARGET.items()
    ]
    return options + sorted(learn_options, key=lambda option: option.detail != "Knobs")


def _build_mapping_editor(title: str, target: MappingTarget) -> PickerDialog:
    options = [
        PickerOption("Learn it again", "", LearnMapping(target)),
        PickerOption("Remove this mapping", "", RemoveMapping(target)),
    ]
    return PickerDialog(title, lambda _: options)
