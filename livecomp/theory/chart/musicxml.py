"""Parsing a MusicXML score into its written bars, melody and chord symbols."""

import re
from collections.abc import Iterator
from itertools import zip_longest
from typing import NamedTuple
from xml.etree.ElementTree import Element, ParseError, fromstring

from livecomp.errors import UserError
from livecomp.theory.chart.model import MAX_BARS, normalize_title
from livecomp.theory.chart.musicxml_harmony import parse_harmony, parse_number, parse_semitones
from livecomp.theory.chart.musicxml_marks import parse_marks
from livecomp.theory.chart.transposition import get_note_name
from livecomp.theory.chart.written_form import BarMarks
from livecomp.theory.pitch import Note
from livecomp.timing.meter import COMMON_TIME, Meter
from livecomp.timing.ticks import TICKS_PER_QUARTER

_BAR_LENGTH_STEP_TICKS = TICKS_PER_QUARTER // 48
_MAX_TIE_GAP_TICKS = 4  # absorbs the rounding of tuplets
_QUARTERS_BY_BEAT_UNIT = {"whole": 4.0, "half": 2.0, "quarter": 1.0, "eighth": 0.5, "16th": 0.25}


class WrittenBar(NamedTuple):
    """A bar as written. `length` is that of its contents, and may differ from `meter.bar_ticks`."""

    start: int
    length: int
    meter: Meter
    marks: BarMarks


class LeadSheet(NamedTuple):
    """A score in written order, with the melody at concert pitch. Times are in ticks."""

    bars: list[WrittenBar]
    melody: list[Note]  # the top line of the first voice of the first part; slashes are excluded
    symbols_by_tick: dict[int, str]  # of the first part that has chord symbols
    title: str
    key_name: str
    bpm: float | None
    transposition: int  # the semitones from the written chords to their sound


class _Measure(NamedTuple):
    """The contents of one <measure>. Offsets are in ticks from its start."""

    length: float
    meter: Meter
    notes: list[tuple[float, float, Element]]  # offset, length and the top <note> of its chord
    harmonies: list[tuple[float, Element]]


def parse_lead_sheet(xml_text: str) -> LeadSheet:
    """Parse a partwise or timewise score, or raise UserError."""
    if "<!ENTITY" in xml_text:
        raise UserError("The score defines XML entities, which are not read. Export it again.")
    try:
        return _parse_score(fromstring(xml_text.lstrip()))
    except (ParseError, ValueError, LookupError, ArithmeticError) as error:
        raise UserError(
            f"The MusicXML is malformed ({type(error).__name__}: {error}). Export it again."
        ) from None


def _parse_score(score: Element) -> LeadSheet:
    parts = _list_parts(score)
    if not parts:
        raise UserError("The XML file has no bars of MusicXML. Export the score again.")
    if max(map(len, parts)) > MAX_BARS:
        raise UserError(f"A score has at most {MAX_BARS:,} bars. Export a part of it.")
    chord_part = next(
        (part for part in parts if _find_first(part, "harmony") is not None), parts[0]
    )
    melody_transposition = _parse_transposition(parts[0])
    melody_measures = list(_iter_measures(parts[0]))
    chord_measures = melody_measures if chord_part is parts[0] else _iter_measures(chord_part)
    marks = parse_marks(list(zip_longest(*parts, fillvalue=Element("measure"))))
    bars: list[WrittenBar] = []
    melody: list[Note] = []
    symbols_by_tick = {}
    start = 0
    for measure, chord_measure in zip(melody_measures, chord_measures, strict=True):
        for offset, note_length, note in measure.notes:
            _append_note(melody, note, round(start + offset), round(start + offset + note_length))
        for offset, harmony in chord_measure.harmonies:
            try:
                symbols_by_tick[round(start + offset)] = parse_harmony(harmony)
            except UserError as error:
                raise UserError(f"Bar {len(bars) + 1}: {error}") from None
        step_count = round(max(measure.length, chord_measure.length) / _BAR_LENGTH_STEP_TICKS)
        length = step_count * _BAR_LENGTH_STEP_TICKS or measure.meter.bar_ticks
        bars.append(WrittenBar(start, length, measure.meter, marks[len(bars)]))
        start += length
    title = score.findtext("work/work-title") or score.findtext("movement-title", "")
    return LeadSheet(
        bars,
        [note._replace(pitch=note.pitch + melody_transposition) for note in melody],
        symbols_by_tick,
        normalize_title(title),
        _parse_key_name(chord_part),
        _parse_bpm(score),
        _parse_transposition(chord_part),
    )


def _parse_transposition(part: list[Element]) -> int:
    transpose = _find_first(part, "transpose")
    return 0 if transpose is None else int(parse_number(transpose, "chromatic"))


def _list_parts(score: Element) -> list[list[Element]]:
    """Return, for each part, the elements that hold the contents of its bars."""
    if score.tag == "score-timewise":
        parts = zip(*(bar.findall("part") for bar in score.iterfind("measure")), strict=True)
        return list(map(list, parts))
    return [measures for part in score.iterfind("part") if (measures := part.findall("measure"))]


def _find_first(part: list[Element], tag: str) -> Element | None:
    return next((element for measure in part for element in measure.iter(tag)), None)


def _iter_measures(part: list[Element]) -> Iterator[_Measure]:
    meter, ticks_per_division, is_slash_style = COMMON_TIME, float(TICKS_PER_QUARTER), False
    first_note = _find_first(part, "note")
    first_voice = None if first_note is None else first_note.findtext("voice")
    for measure in part:
        notes, harmonies = [], []
        offset = end = 0.0
        for index, element in enumerate(measure):
            length = parse_number(element, "duration") * ticks_per_division
            if element.tag == "attributes":
                if divisions := parse_number(element, "divisions"):
                    ticks_per_division = TICKS_PER_QUARTER / divisions
                meter = _parse_meter(element) or meter
                for slash in element.iterfind("measure-style/slash"):
                    is_slash_style = slash.get("type") == "start"
            elif element.tag == "harmony":
                shift = parse_number(element, "offset") * ticks_per_division
                harmonies.append((offset + shift, element))
            elif element.tag == "backup":
                offset -= length
            elif element.tag == "forward":
                offset += length
            elif element.tag == "note" and length and element.find("chord") is None:
                is_first_voice = element.findtext("voice") == first_voice
                if is_first_voice and not is_slash_style and _is_melody_note(element):
                    notes.append((offset, length, _find_top_note(measure, index)))
                offset += length
            end = max(end, offset)
        yield _Measure(end, meter, notes, harmonies)


def _is_melody_note(note: Element) -> bool:
    """Slashes and hidden noteheads carry a pitch, which only positions them on the staff."""
    notehead = note.findtext("notehead", "").strip()
    return note.find("pitch") is not None and notehead not in ("slash", "none")


def _parse_meter(attributes: Element) -> Meter | None:
    """Sum an additive signature, such as 3+2/8 or 2/4 + 3/8."""
    numerators = [
        sum(map(int, (beats.text or "0").split("+"))) for beats in attributes.iterfind("time/beats")
    ]
    if not any(numerators):
        return None
    denominators = [int(each.text or 0) for each in attributes.iterfind("time/beat-type")]
    denominator = max(denominators)
    terms = zip(numerators, denominators, strict=True)
    return Meter(sum(count * denominator // unit for count, unit in terms), denominator)


def _parse_key_name(part: list[Element]) -> str:
    key = _find_first(part, "key")
    if key is None or key.find("fifths") is None:
        return ""
    fifths = int(parse_number(key, "fifths"))
    is_minor = key.findtext("mode", "").strip() in ("minor", "aeolian")
    return f"{get_note_name(fifths + 3)}m" if is_minor else get_note_name(fifths)


def _parse_bpm(score: Element) -> float | None:
    if (sound := score.find(".//sound[@tempo]")) is not None:
        return float(sound.attrib["tempo"])
    for metronome in score.iter("metronome"):
        if number := re.search(r"\d+(?:\.\d+)?", metronome.findtext("per-minute", "")):
            quarters = _QUARTERS_BY_BEAT_UNIT.get(metronome.findtext("beat-unit", ""), 1.0)
            dot_factor = 1.0 if metronome.find("beat-unit-dot") is None else 1.5
            return float(number[0]) * quarters * dot_factor
    return None


def _find_top_note(measure: Element, first_index: int) -> Element:
    """Return the highest of the note at `first_index` and the <chord/> notes that follow it."""
    end_index = first_index + 1
    while end_index < len(measure) and measure[end_index].find("chord") is not None:
        end_index += 1
    return max(filter(_is_melody_note, measure[first_index:end_index]), key=_parse_pitch)


def _append_note(notes: list[Note], element: Element, start: int, end: int) -> None:
    """Append a note to `notes`, or extend the last one if `element` is tied to it."""
    pitch = _parse_pitch(element)
    if (
        element.find("tie[@type='stop']") is not None
        and notes
        and notes[-1].pitch == pitch
        and abs(notes[-1].end - start) <= _MAX_TIE_GAP_TICKS
    ):
        start = notes.pop().start
    notes.append(Note(start, end - start, pitch))


def _parse_pitch(note: Element) -> int:
    return parse_semitones(note, "pitch/") + 12 * (int(parse_number(note, "pitch/octave")) + 1)
