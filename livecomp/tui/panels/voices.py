"""The recent chords of bass mode, as a table of four voices above their Roman numerals."""

from collections import deque

from livecomp.harmony.result import HarmonizedNote
from livecomp.theory.key import Key
from livecomp.tui.panel import Panel
from livecomp.tui.styled_text import Line, TextSpan, build_heading, truncate_text, wrap_text
from livecomp.tui.view_state import ViewState

VOICE_NAMES = ("Soprano", "Alto", "Tenor", "Bass")
LABEL_WIDTH, COLUMN_WIDTH = 8, 7
MAX_HISTORY_LENGTH = 32


def format_pitch_in_key(pitch: int, key: Key) -> str:
    """Return the name and octave of MIDI note `pitch`, spelled for `key`."""
    return f"{key.spell_pitch_class(pitch)}{pitch // 12 - 1}"


def format_voice_pitches(note: HarmonizedNote) -> list[str]:
    """Return the pitch names in the order of `VOICE_NAMES`."""
    return [format_pitch_in_key(pitch, note.key) for pitch in (*note.upper_pitches, note.bass)]


def build_numeral_span(note: HarmonizedNote) -> TextSpan:
    """Return the Roman numeral, with an exclamation mark if a rule was violated."""
    if note.violated_rules:
        return TextSpan(f"{note.numeral}!", "error")
    return TextSpan(note.numeral, "strong")


def _build_column(note: HarmonizedNote) -> list[TextSpan]:
    """Return the four pitches and the numeral. A passing note has only its bass pitch."""
    *upper_pitches, bass_pitch = format_voice_pitches(note)
    return [
        *(TextSpan("–" if note.is_passing else pitch, "primary") for pitch in upper_pitches),
        TextSpan(bass_pitch, "performer"),
        TextSpan("") if note.is_passing else build_numeral_span(note),
    ]


def _build_violation_lines(notes: list[HarmonizedNote], width: int) -> list[Line]:
    lines: list[Line] = []
    for note in notes:
        if note.violated_rules and not note.is_passing:
            text = f"{note.numeral}: {', '.join(note.violated_rules)}"
            lines += wrap_text(text, width, "error", indent="  ")
    return lines or [[TextSpan("None", "dim")]]


class VoicesPanel(Panel):
    """One column for each recent bass note, followed by the violated rules."""

    def __init__(self) -> None:
        super().__init__()
        self._history: deque[HarmonizedNote] = deque(maxlen=MAX_HISTORY_LENGTH)

    def record_state(self, state: ViewState) -> None:
        note = state.snapshot.harmonized_note
        if note and (not self._history or note != self._history[-1]):
            self._history.append(note)

    def get_redraw_key(self, state: ViewState, width: int, height: int) -> object:
        return state.snapshot.harmonized_note

    def build_lines(self, state: ViewState, width: int, height: int) -> list[Line]:
        heading = build_heading("Four voices", width)
        column_count = max(1, (width - LABEL_WIDTH) // COLUMN_WIDTH)
        notes = list(self._history)[-column_count:]
        if not notes:
            return [heading, *wrap_text("Play a bass line, one note at a time.", width, "dim")]
        rows = [[TextSpan(label.ljust(LABEL_WIDTH), "dim")] for label in (*VOICE_NAMES, "")]
        for note in notes:
            for row, cell in zip(rows, _build_column(note), strict=True):
                text = truncate_text(cell.text, COLUMN_WIDTH).ljust(COLUMN_WIDTH)
                row.append(cell._replace(text=text))
        violations = _build_violation_lines(notes, width)
        return [heading, *rows, [], build_heading("Rules broken", width), *violations]
