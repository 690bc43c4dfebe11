"""Reading the repeats, endings, jumps and rehearsal marks of a MusicXML <measure>."""

import re
from xml.etree.ElementTree import Element

from livecomp.theory.chart.line_classifier import is_section_name
from livecomp.theory.chart.model import normalize_title
from livecomp.theory.chart.navigation import MARK_PATTERN
from livecomp.theory.chart.written_form import BarMarks


def parse_marks(measures_by_bar: list[tuple[Element, ...]]) -> list[BarMarks]:
    """Return the marks of each bar, from its measure in every part."""
    all_marks = [BarMarks() for _ in range(len(measures_by_bar) + 1)]
    has_jumped = False
    for index, measures in enumerate(measures_by_bar):
        marks = all_marks[index]
        for measure in measures:
            for barline in measure.iterfind("barline"):
                is_left = barline.get("location") == "left"
                closed_marks = all_marks[index - 1] if is_left else marks
                _parse_barline(barline, closed_marks, marks)
            _parse_directions(measure, marks, has_jumped)
        has_jumped = has_jumped or marks.is_da_capo or marks.is_dal_segno
    return all_marks[:-1]


def _parse_barline(barline: Element, closed_marks: BarMarks, marks: BarMarks) -> None:
    for repeat in barline.iterfind("repeat"):
        if repeat.get("direction") == "forward":
            marks.is_repeat_start = True
        else:
            closed_marks.is_repeat_end = True
            closed_marks.play_count = int(repeat.get("times") or 0) or None
    for ending in barline.iterfind("ending[@type='start']"):
        marks.ending_numbers |= set(map(int, re.findall(r"\d\d?", ending.get("number", ""))))


def _parse_directions(measure: Element, marks: BarMarks, has_jumped: bool) -> None:
    """Programs write marks as <sound> attributes, as signs or as words; any of them counts."""
    sound_names = {name for sound in measure.iter("sound") for name in sound.attrib}
    for words in measure.iter("words"):
        text = " ".join((words.text or "").split())
        if mark := MARK_PATTERN.fullmatch(
            re.sub(r"(?i) ?al ?(coda|fine)", r" al \1", text).strip()
        ):
            sound_names.add(_get_sound_name(mark, has_jumped))
        elif is_section_name(text.rstrip(":")) and len(text) > 2:
            marks.label = text.rstrip(":")
    if next(measure.iter("segno"), None) is not None and "dalsegno" not in sound_names:
        sound_names.add("segno")
    if next(measure.iter("coda"), None) is not None and "tocoda" not in sound_names:
        is_in_jump_text = bool(sound_names & {"dacapo", "dalsegno"})
        if not is_in_jump_text and "coda" not in sound_names:
            sound_names.add("coda" if has_jumped else "tocoda")
    marks.is_segno |= "segno" in sound_names
    marks.is_coda_start |= "coda" in sound_names
    marks.is_to_coda |= "tocoda" in sound_names
    marks.is_fine |= "fine" in sound_names
    marks.is_da_capo |= "dacapo" in sound_names
    marks.is_dal_segno |= "dalsegno" in sound_names
    marks.label = normalize_title(measure.findtext(".//rehearsal", "")) or marks.label


def _get_sound_name(mark: re.Match[str], has_jumped: bool) -> str:
    """Return the <sound> attribute that is equivalent to a match of MARK_PATTERN."""
    if mark["jump"]:
        return "dalsegno" if re.match(r"(?i)D\.? ?S|dal", mark["jump"]) else "dacapo"
    if mark["fine"] or mark["segno"]:
        return "fine" if mark["fine"] else "segno"
    return "coda" if has_jumped and not mark["to_coda"] else "tocoda"
