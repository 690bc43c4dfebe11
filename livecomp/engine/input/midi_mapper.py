"""MIDI learn and soft takeover: translates mapped controllers, pads and pedals into commands."""

from msgspec.structs import replace

from livecomp.config.midi_mapping import ControlId, MidiMapping
from livecomp.engine.commands.base import Command, MappingTarget
from livecomp.engine.commands.registry import ACTIONS, build_command
from livecomp.engine.commands.types import SetTempo
from livecomp.engine.events import MappingsChanged
from livecomp.engine.input.control_classifier import (
    ControlClassifier,
    create_classifier,
    decode_steps,
)
from livecomp.engine.input.control_decoder import ControlEvent
from livecomp.engine.state import EngineState
from livecomp.midi_protocol import (
    BANK_SELECT_LSB,
    MAX_DATA_VALUE,
    NRPN_LSB,
    NRPN_MSB,
    PEDAL_DOWN_THRESHOLD,
)

PICKUP_TOLERANCE = 2 / MAX_DATA_VALUE  # as a fraction of the controller's range
LSB_CONTROLLERS = range(BANK_SELECT_LSB, 2 * BANK_SELECT_LSB)  # the low bytes of CC 0 to 31
KNOB_STEP, TEMPO_STEP_BPM = 0.01, 1.0  # for each step of an encoder
_STEPS_BY_VALUE_TYPE = {"increment": 1, "decrement": -1}


class MidiMapper:
    """The owner of the MIDI mappings. MIDI learn is active while `learn_target` is set."""

    def __init__(self, state: EngineState, mappings: tuple[MidiMapping, ...]) -> None:
        self.learn_target: MappingTarget | None = None
        self._state = state
        self._mappings = {mapping.control: mapping for mapping in mappings}
        self._classifiers: dict[ControlId, ControlClassifier] = {}  # of newly learned controls
        self._last_levels: dict[ControlId, int] = {}
        self._last_set_values: dict[ControlId, float] = {}
        self._hinted_directions: dict[ControlId, str] = {}  # until the control picks up

    @property
    def mappings(self) -> tuple[MidiMapping, ...]:
        return tuple(self._mappings.values())

    def set_learn_target(self, target: MappingTarget | None) -> None:
        self.learn_target = target

    def remove_mappings(self, target: MappingTarget) -> None:
        self._mappings = {
            control: mapping
            for control, mapping in self._mappings.items()
            if MappingTarget(mapping.action, mapping.value) != target
        }
        self._state.events.emit_event(MappingsChanged(self.mappings))

    def learn_mapping(self, now_s: float, event: ControlEvent) -> bool:
        """Map the control of `event` to `learn_target`. Return True if it was mapped."""
        target, control = self.learn_target, event.control
        if target is None or not event.is_learnable:
            return False
        if control.message_type == "transport" and ACTIONS[target.action].value_range:
            return False
        if control.message_type == "nrpn":  # a mapping of its selectors would fire on every move
            for selector in (NRPN_MSB, NRPN_LSB):
                self._mappings.pop(ControlId("control", control.channel, selector), None)
        mapping = MidiMapping(*control, target.action, target.value)
        if classifier := create_classifier(mapping):
            classifier.add_event(now_s, event)
            self._classifiers[control] = classifier
            mapping = replace(mapping, mode=classifier.mode)
        self._last_levels[control] = event.level
        self.learn_target = None
        self._store_mapping(mapping)
        return True

    def resolve_event(self, event: ControlEvent) -> ControlEvent | None:
        """Return `event` if its control is mapped, and None otherwise.

        The low byte of a mapped 14-bit controller becomes an event of that controller.
        """
        control = event.control
        if control in self._mappings:
            return event
        if control.message_type == "control" and control.number in LSB_CONTROLLERS:
            control = control._replace(number=control.number - LSB_CONTROLLERS.start)
            if control in self._mappings:
                return ControlEvent(control, event.level, "lsb")
        return None

    def translate_event(self, now_s: float, event: ControlEvent) -> Command | None:
        """Return the command, if any, for a result of `resolve_event`."""
        is_consumed = self._classify_control(now_s, event)
        mapping = self._mappings[event.control]
        if (event.value_type == "lsb") != (mapping.mode == "lsb"):
            return None
        previous_level = self._last_levels.get(event.control)
        self._last_levels[event.control] = event.level
        if is_consumed:
            return None

        steps = _STEPS_BY_VALUE_TYPE.get(event.value_type)
        if mapping.mode in ("relative", "relative_64"):
            steps = decode_steps(mapping.mode, event.level)
        value_range = ACTIONS[mapping.action].value_range
        if value_range and steps is not None:
            return self._translate_steps(mapping.action, value_range, steps)
        if value_range:
            return self._translate_continuous(mapping, value_range, previous_level, event.level)
        is_press = _is_press(mapping, previous_level, event.level) if steps is None else steps != 0
        return build_command(mapping.action, mapping.value) if is_press else None

    def _store_mapping(self, mapping: MidiMapping) -> None:
        self._mappings[mapping.control] = mapping
        self._state.events.emit_event(MappingsChanged(self.mappings))
        label = ACTIONS[mapping.action].label
        self._state.events.notify_user(f"Learned. {label}: {mapping.control_label}.")

    def _classify_control(self, now_s: float, event: ControlEvent) -> bool:
        """Correct the mode of a newly learned control. Return True if that consumes `event`."""
        classifier = self._classifiers.get(event.control)
        if classifier is None or classifier.is_finished:
            return False
        is_consumed = classifier.add_event(now_s, event)
        mapping = self._mappings[event.control]
        if classifier.mode != mapping.mode:
            self._store_mapping(replace(mapping, mode=classifier.mode))
        return is_consumed

    def _translate_steps(
        self, action_name: str, value_range: tuple[float, float], steps: int
    ) -> Command | None:
        current_value = self._get_current_value(action_name)
        step_size = TEMPO_STEP_BPM if action_name == SetTempo.get_action_name() else KNOB_STEP
        # A typed tempo may be outside `value_range`, and must not jump into it.
        min_value, max_value = min(*value_range, current_value), max(*value_range, current_value)
        value = min(max(current_value + steps * step_size, min_value), max_value)
        return build_command(action_name, value) if steps else None

    def _translate_continuous(
        self,
        mapping: MidiMapping,
        value_range: tuple[float, float],
        previous_level: int | None,
        level: int,
    ) -> Command | None:
        """Soft takeover: a controller has no effect until it reaches or crosses the value."""
        min_value, max_value = value_range
        value = min_value + (max_value - min_value) * level / MAX_DATA_VALUE
        if mapping.message_type == "note":  # a pad sets the value by its velocity
            return build_command(mapping.action, value) if level else None

        control = mapping.control
        current_value = self._get_current_value(mapping.action)
        # Positions are fractions of the range.
        value_position = min(max((current_value - min_value) / (max_value - min_value), 0), 1)
        position = level / MAX_DATA_VALUE
        previous_position = position if previous_level is None else previous_level / MAX_DATA_VALUE
        low, high = sorted((position, previous_position))
        has_crossed = low - PICKUP_TOLERANCE <= value_position <= high + PICKUP_TOLERANCE
        if has_crossed or self._last_set_values.get(control) == current_value:
            self._last_set_values[control] = value
            self._hinted_directions.pop(control, None)
            return build_command(mapping.action, value)

        direction = "up" if value_position > position else "down"
        if self._hinted_directions.get(control) != direction:
            self._hinted_directions[control] = direction
            self._state.events.notify_user(f"Turn {direction} to pick up the {mapping.action}.")
        return None

    def _get_current_value(self, action_name: str) -> float:
        if action_name == SetTempo.get_action_name():
            return self._state.transport.bpm
        return self._state.presets.get_knob(action_name)


def _is_press(mapping: MidiMapping, previous_level: int | None, level: int) -> bool:
    if mapping.mode == "latching":
        return True
    if mapping.message_type == "note":
        return level > 0
    # A continuous pedal sends many values on its way down; some buttons send only 127.
    was_up = previous_level is None or previous_level < PEDAL_DOWN_THRESHOLD
    is_repeated_press = previous_level == level == MAX_DATA_VALUE
    return level >= PEDAL_DOWN_THRESHOLD and (was_up or is_repeated_press)
