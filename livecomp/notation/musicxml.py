"""Encodes a Score as a MusicXML 3.1 lead sheet. One division is one tick."""

from bisect import bisect_left
from collections.abc import Sequence
from operator import itemgetter
from statistics import median
from typing import TypeVar
from xml.etree.ElementTree import Element, indent, tostring

from livecomp.filesystem import collapse_whitespace
from livecomp.notation.elements import add_element
from livecomp.notation.harmony import build_harmony
from livecomp.notation.lead_sheet import LeadSheet, Staff, build_lead_sheet
from livecomp.notation.measures import Measure
from livecomp.notation.note_values import NotatedEvent, build_measure_events
from livecomp.notation.spelling import get_scale_fifths
from livecomp.theory.chart.transposition import split_fifths
from livecomp.theory.score import Score
from livecomp.timing.meter import Meter
from livecomp.timing.ticks import TICKS_PER_QUARTER

_PROLOG = (
    '<?xml version="1.0" encoding="UTF-8"?>\n'
    '<!DOCTYPE score-partwise PUBLIC "-//Recordare//DTD MusicXML 3.1 Partwise//EN" '
    '"http://www.musicxml.org/dtds/partwise.dtd">\n'
)
_ACCIDENTAL_NAMES = {-1: "flat", 0: "natural", 1: "sharp"}
_MIN_TREBLE_PITCH = 60  # a part whose median pitch is lower is written an octave up

_Value = TypeVar("_Value")
_Alterations = dict[tuple[str, int], int | None]  # by letter and octave; None forces an accidental


def encode_musicxml(score: Score) -> bytes:
    """Return an uncompressed file. The first part carries the chord symbols and directions."""
    sheet = build_lead_sheet(score)
    root = Element("score-partwise", version="3.1")
    if title := collapse_whitespace(sheet.title):
        add_element(add_element(root, "work"), "work-title", title)
    add_element(
        add_element(add_element(root, "identification"), "encoding"), "software", "livecomp"
    )
    part_list = add_element(root, "part-list")
    for number, staff in enumerate(sheet.staves, 1):
        score_part = add_element(part_list, "score-part", id=f"P{number}")
        is_name_shown = "yes" if len(sheet.staves) > 1 else "no"
        add_element(score_part, "part-name", staff.name, print_object=is_name_shown)
        instrument = add_element(score_part, "score-instrument", id=f"P{number}-I1")
        add_element(instrument, "instrument-name", staff.name)
        _add_measures(add_element(root, "part", id=f"P{number}"), sheet, staff, number == 1)
    indent(root, " ")
    return f"{_PROLOG}{tostring(root, 'unicode')}\n".encode()


def _select_range(
    items: Sequence[tuple[int, _Value]], start: int, end: int
) -> Sequence[tuple[int, _Value]]:
    first, last = (bisect_left(items, tick, key=itemgetter(0)) for tick in (start, end))
    return items[first:last]


def _add_measures(part: Element, sheet: LeadSheet, staff: Staff, is_first_part: bool) -> None:
    key_alterations = dict(map(split_fifths, get_scale_fifths(sheet.signature)))
    section_ticks = {tick for tick, _ in sheet.sections}
    previous_meter = None
    for number, measure in enumerate(sheet.measures, 1):
        element = add_element(part, "measure", number=str(number))
        if measure.meter != previous_meter:
            _add_attributes(element, sheet, staff, measure)
        previous_meter = measure.meter
        if is_first_part:
            _add_directions(element, sheet, measure)
        alterations: _Alterations = {}
        for event in build_measure_events(staff.voice, measure):
            symbols = _select_range(sheet.symbols, event.start, event.end) if is_first_part else ()
            element.extend([build_harmony(symbol, tick - event.start) for tick, symbol in symbols])
            _add_note(element, event, staff, alterations, key_alterations)
        if (is_last := number == len(sheet.measures)) or measure.end in section_ticks:
            barline = add_element(element, "barline", location="right")
            add_element(barline, "bar-style", "light-heavy" if is_last else "light-light")


def _add_attributes(element: Element, sheet: LeadSheet, staff: Staff, measure: Measure) -> None:
    attributes = add_element(element, "attributes")
    if measure.start == 0:
        add_element(attributes, "divisions", TICKS_PER_QUARTER)
        key = add_element(attributes, "key")
        add_element(key, "fifths", sheet.signature.sharp_count)
        add_element(key, "mode", "minor" if sheet.signature.is_minor else "major")
    time = add_element(attributes, "time")
    add_element(time, "beats", measure.meter.numerator)
    add_element(time, "beat-type", measure.meter.denominator)
    if measure.start == 0:
        clef, is_bass = add_element(attributes, "clef"), staff.name == "Bass"
        add_element(clef, "sign", "F" if is_bass else "G")
        add_element(clef, "line", 4 if is_bass else 2)
        pitches = [note.pitch for note in staff.voice.notes]
        is_low = staff.name == "Lead" and pitches and median(pitches) < _MIN_TREBLE_PITCH
        if is_low or staff.name == "Tenor":
            add_element(clef, "clef-octave-change", -1)


def _add_direction(element: Element, tag: str, content: str | None = None) -> Element:
    """Append a direction of the type `tag`, and return the <direction>."""
    direction = add_element(element, "direction", placement="above")
    add_element(add_element(direction, "direction-type"), tag, content)
    return direction


def _add_directions(element: Element, sheet: LeadSheet, measure: Measure) -> None:
    for _, label in _select_range(sheet.sections, measure.start, measure.end):
        _add_direction(element, "rehearsal", collapse_whitespace(label))
    if sheet.is_swung and measure.start == 0:
        _add_direction(element, "words", "Swing")
    for _, bpm in _select_range(sheet.tempos, measure.start, measure.end):
        _add_metronome_mark(element, bpm, measure.meter)


def _add_metronome_mark(element: Element, bpm: float, meter: Meter) -> None:
    direction = _add_direction(element, "metronome")
    metronome = direction[0][0]
    add_element(metronome, "beat-unit", "quarter")
    if is_dotted := meter.is_compound and meter.denominator == 8:
        add_element(metronome, "beat-unit-dot")
    add_element(metronome, "per-minute", round(bpm / 1.5 if is_dotted else bpm))
    add_element(direction, "sound", tempo=f"{bpm:g}")


def _add_note(
    measure_element: Element,
    event: NotatedEvent,
    staff: Staff,
    alterations: _Alterations,
    key_alterations: dict[str, int],
) -> None:
    """Append a note or a rest, and update the `alterations` that are active in the measure."""
    element = add_element(measure_element, "note")
    ties: list[str] = []
    accidental = None
    if event.note_index is None:
        add_element(element, "rest", **({} if event.value else {"measure": "yes"}))
    else:
        note = staff.voice.notes[event.note_index]
        letter, alter, octave = staff.pitches[event.note_index]
        pitch = add_element(element, "pitch")
        add_element(pitch, "step", letter)
        if alter:
            add_element(pitch, "alter", alter)
        add_element(pitch, "octave", octave)
        ties = ["stop"] * (event.start > note.start) + ["start"] * (event.end < note.end)
        if alterations.get((letter, octave), key_alterations[letter]) != alter:
            # A note tied over the bar line shows no accidental, so the next one must.
            accidental = None if "stop" in ties else _ACCIDENTAL_NAMES[alter]
            alterations[letter, octave] = alter if accidental else None
    add_element(element, "duration", event.length)
    for tie_type in ties:
        add_element(element, "tie", type=tie_type)
    add_element(element, "voice", 1)
    if event.value:
        add_element(element, "type", event.value.type_name)
        if event.value.is_dotted:
            add_element(element, "dot")
    if accidental:
        add_element(element, "accidental", accidental)
    if event.triplet:
        modification = add_element(element, "time-modification")
        add_element(modification, "actual-notes", 3)
        add_element(modification, "normal-notes", 2)
    for level, beam in enumerate(event.beams, 1):
        add_element(element, "beam", beam, number=str(level))
    _add_notations(element, event, ties)


def _add_notations(element: Element, event: NotatedEvent, ties: Sequence[str]) -> None:
    notations = Element("notations")
    for tie_type in ties:
        add_element(notations, "tied", type=tie_type)
    if event.triplet and event.start == event.triplet.start:
        add_element(notations, "tuplet", type="start")
    if event.triplet and event.end == event.triplet.end:
        add_element(notations, "tuplet", type="stop")
    if len(notations):
        element.append(notations)
