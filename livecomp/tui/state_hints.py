"""The few actions that matter in each state of a performance, for the row of key hints."""

from livecomp.engine.commands import types as commands
from livecomp.engine.progression import DEMO_CHART_TEXT
from livecomp.engine.snapshot import SECTION_NAMES, Snapshot
from livecomp.tui.panels.form import get_progression_name
from livecomp.tui.ui_commands import AnyCommand, OpenDialog, Quit
from livecomp.tui.view_state import ViewState

Hint = tuple[AnyCommand, str]  # a command and its caption

_PLAY: Hint = commands.TogglePlayback(), "play"
_STOP: Hint = commands.TogglePlayback(), "stop"
_PRESETS: Hint = OpenDialog("presets"), "presets"
_PORTS: Hint = OpenDialog("ports"), "MIDI ports"
_QUIT: Hint = Quit(), "quit"
_SAVE_BARS: Hint = commands.SaveLastBars(), "save 8 bars"
_SAVE_TAKE: Hint = commands.SaveTake(), "save the take"
_FREEZE: Hint = commands.ToggleFreeze(), "freeze melody"
_NEW_MELODY: Hint = commands.RegeneratePhrase(), "new melody"
_ENDING: Hint = commands.PlayEnding(), "play an ending"
_LOOP: Hint = commands.ToggleChordLoop(), "loop chords"
_TRADE: Hint = commands.CycleTrading(), "trade fours"
_BAND: Hint = commands.ToggleBand(), "band on/off"
_MELODY_MODE: Hint = commands.ToggleMode(), "melody mode"
_TAP: Hint = commands.TapTempo(), "tap tempo"
_TEMPO_HINTS: list[Hint] = [
    _TAP,
    (commands.MarkDownbeat(), "mark beat one"),
    (commands.HalveTempo(), "half time"),
    (commands.DoubleTempo(), "double time"),
]
_AUDITION_HINTS: list[Hint] = [
    (commands.AuditionCandidate(), "next candidate"),
    (commands.LikePhrase(), "like"),
    (commands.DislikePhrase(), "dislike"),
    (commands.ToggleFreeze(), "end audition"),
]
_HISTORY_HINTS: list[Hint] = [
    (commands.StepBack(), "earlier phrase"),
    (commands.StepForward(), "later phrase"),
    (commands.ToggleFreeze(), "improvise"),
    _SAVE_BARS,
]
# The current turn length in bars -> what the trading key does next.
_NEXT_TRADING_CAPTIONS = {4: "trade twos", 2: "trade eights", 8: "stop trading"}


def select_hints(state: ViewState) -> list[Hint]:
    """Return the hints for `state`, most useful first."""
    snapshot = state.snapshot
    if snapshot.playback_status == "waiting":
        return [(OpenDialog("settings"), "clock settings"), _PORTS, _PRESETS, _QUIT]
    if state.is_finding_tempo and not state.is_running:
        return [_TAP, (commands.TogglePlayback(), "start at the tempo shown"), _PRESETS]
    if not state.is_running:
        return _select_stopped_hints(state)
    if snapshot.mode == "bass":
        key_lock = commands.ToggleKeyLock(), "unlock key" if snapshot.is_key_locked else "lock key"
        drop_chart = [_get_drop_hint(snapshot)] if snapshot.chart_text else []
        return [_STOP, _MELODY_MODE, *(drop_chart or [key_lock]), _SAVE_BARS, _PRESETS]
    return [_STOP, *_select_melody_hints(snapshot)]


def _select_stopped_hints(state: ViewState) -> list[Hint]:
    snapshot = state.snapshot
    is_bass_mode = snapshot.mode == "bass"
    if snapshot.chart_text:
        second_hint = _SAVE_TAKE if state.has_take else (OpenDialog("chart"), "edit chart")
        return [_PLAY, second_hint, _get_drop_hint(snapshot), _BAND, _PRESETS]
    mode_hint = _MELODY_MODE if is_bass_mode else (commands.ToggleMode(), "bass mode")
    if state.has_take:
        return [*_get_resume_hints(snapshot), _SAVE_TAKE, _PRESETS, mode_hint, _QUIT]
    return [_PRESETS, _PORTS, (OpenDialog("settings"), "settings"), mode_hint, _QUIT]


def _select_melody_hints(snapshot: Snapshot) -> list[Hint]:
    if snapshot.audition_index is not None:
        return _AUDITION_HINTS
    if snapshot.history_depth:
        return _HISTORY_HINTS
    if snapshot.follow_status == "unsure":
        return _TEMPO_HINTS
    if snapshot.frozen_bar_count:
        return _select_frozen_hints(snapshot)
    if snapshot.trading_turn_bars:
        next_trading = commands.CycleTrading(), _NEXT_TRADING_CAPTIONS[snapshot.trading_turn_bars]
        return [next_trading, (commands.CaptureMotif(), "use my motif"), _ENDING, _SAVE_BARS]
    if not snapshot.chart_text:
        return [_LOOP, _FREEZE, *_get_store_hints(snapshot, min_stored=1), _SAVE_BARS, _PRESETS]
    drop_hint = _get_drop_hint(snapshot)
    if snapshot.chord_source == "loop":
        return [drop_hint, _FREEZE, *_get_store_hints(snapshot), _NEW_MELODY, _TRADE, _SAVE_BARS]
    return [drop_hint, _PRESETS, _BAND, _TRADE, _FREEZE, _ENDING]


def _select_frozen_hints(snapshot: Snapshot) -> list[Hint]:
    edit_hints: list[Hint] = [
        (commands.ToggleFreeze(), "unfreeze"),
        (commands.VaryPhrase(), "vary melody"),
    ]
    if "active" in snapshot.section_slots:
        lead_sheet = commands.SaveLeadSheet(), "save lead sheet"
        return [_get_drop_hint(snapshot), *edit_hints, _NEW_MELODY, lead_sheet]
    keep_phrase = commands.KeepPhrase(), "keep phrase"
    return [*edit_hints, _SAVE_BARS, *_get_store_hints(snapshot), _NEW_MELODY, keep_phrase]


def _get_drop_hint(snapshot: Snapshot) -> Hint:
    if "active" in snapshot.section_slots:
        return commands.ToggleChordLoop(), "leave section"
    if snapshot.chart_text == DEMO_CHART_TEXT:
        return commands.ToggleChordLoop(), "use my chords"
    return commands.ToggleChordLoop(), f"drop {get_progression_name(snapshot)}"


def _get_resume_hints(snapshot: Snapshot) -> list[Hint]:
    """Return a hint for the first stored section. A stop drops a chord loop, but not a section."""
    hints: list[Hint] = [
        (commands.SelectSection(index + 1), f"play section {SECTION_NAMES[index]}")
        for index, status in enumerate(snapshot.section_slots)
        if status != "empty" and snapshot.mode == "melody"
    ]
    return hints[:1]


def _get_store_hints(snapshot: Snapshot, min_stored: int = 0) -> list[Hint]:
    """Return a hint for the first empty section slot, if at least `min_stored` are in use."""
    slots = snapshot.section_slots
    if "empty" not in slots or "active" in slots or len(slots) - slots.count("empty") < min_stored:
        return []
    index = slots.index("empty")
    return [(commands.SelectSection(index + 1), f"store section {SECTION_NAMES[index]}")]
