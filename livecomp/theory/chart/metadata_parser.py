"""Parsing the metadata of a chart: title, key, meter, tempo and form."""

import re
from fractions import Fraction

from livecomp.errors import UserError
from livecomp.theory.chart.line_classifier import is_title, reject_foreign_chords
from livecomp.theory.chart.model import normalize_key_name, normalize_title, parse_key_mode
from livecomp.theory.chart.numerals import has_numerals, resembles_numerals
from livecomp.theory.symbols import try_parse_chord
from livecomp.timing.meter import COMMON_TIME, Meter
from livecomp.timing.tempo import MAX_BPM, MIN_BPM

MAX_TITLE_LINES = 20

# A line such as `Tempo: 132` or `{title: Song}`. The value of a free-text field, such as
# `Title: 3/4 in the Afternoon`, is not searched for a meter or a tempo.
_FIELD_PATTERN = re.compile(
    r"(?i)\{?(?:(?P<free_text_name>title|subtitle|song|artist|composer|by|album)"
    r"|style|feel|form|capo|tuning|chords used|strum\w*(?: pattern)?|(?:\w+ )?key"
    r"|tempo|bpm|time(?: sig\w*)?|meter|metre|1) ?(?:(?<!1)(?<!1 ):|=)(?P<value>.*)"
)
_TRAILING_FIELDS_PATTERN = re.compile(r"(?i)\b(?:key|tempo|bpm|time|meter|metre|form) ?[:=].*")
# `Key - G`, `Key of G` and `Capo 2`, which are rewritten with a colon.
_LOOSE_SEPARATOR_PATTERN = re.compile(
    r"(?i)(?:^|(?<=[|,;] ))(key|tempo|bpm|time|meter|metre|capo|tuning)"
    r"(?: - |(?<=key) (?:of )?(?=[A-G][b#]?(?:m| m[ia]\w+)?(?:$| ?[|,;(]))|(?<=capo) |(?<=tuning) )"
)
_KEY_FIELD_PATTERN = re.compile(r"(?i)(?:(?<!original )\bkey ?(?:[:=]|of )|^1 ?=) ?(.*)")
_FORM_PATTERN = re.compile(r"(?:.*\b(?i:form) ?[:=] ?)?(A(?:[-, ]{0,3}[A-F][1-4'’′]?)+)(?![\w/])")

_METER_FIELD_PATTERN = re.compile(r"(?i)\b(?:time(?: sig\w*)?|meter|metre) ?[:=] ?([^ ,;}]+)")
_TIME_SIGNATURE_PATTERN = re.compile(
    r"(?<![^ |:=])(?<![Pp]age )[(\[]?(\d{1,2}) ?/ ?(\d{1,2})(?! ?=)[)\]]?(?![^ |,;)}.]|\.\d)"
)
_NAMED_METERS = dict.fromkeys(("c", "common", "𝄴"), COMMON_TIME)
_NAMED_METERS |= dict.fromkeys(("c|", "¢", "cut", "𝄵"), Meter(2, 2))

_QUARTERS_PER_NOTE_SIGN = {"♩": 1.0, "q": 1.0, "𝅘𝅥": 1.0, "♪": 0.5, "𝅘𝅥𝅮": 0.5, "𝅗𝅥": 2.0}
_BEAT_UNIT = rf"(?P<beat_unit>(?<!\w)(?:{'|'.join(_QUARTERS_PER_NOTE_SIGN)}|[13]/[248]) ?\.?)"
_NUMBER = r"(?P<number>\d+(?:[.,]\d\d?)?)(?![\d/])"
_TEMPO_PATTERNS = tuple(
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"{_BEAT_UNIT} ?= ?(?:ca?\.? ?)?{_NUMBER}",  # ♩ = 132
        rf"(?<![\d.,]){_NUMBER} ?bpm",  # 132 bpm
        rf"\b(?:tempo|bpm)(?: ?[:=][^\d:|]{{0,40}}| -? ?){_NUMBER}(?!\w)",  # Tempo: Medium (132)
    )
)


class ChartMetadataParser:
    """Collects the metadata of a chart. Pass each line, in order, to `parse_line`."""

    def __init__(self) -> None:
        self.title = ""
        self.key_name = ""
        self.key_mode = ""
        self.meter: Meter | None = None  # from the lines above the music
        self.bpm: float | None = None
        self.form = ""  # section letters, such as AABA
        self.has_key_change = False
        self._title_line_count = 0
        self._has_seen_music_line = False

    def parse_line(self, line: str) -> str | None:
        """Record the metadata in `line`. Return its music, or None. Raise UserError."""
        field_line = _LOOSE_SEPARATOR_PATTERN.sub(r"\1: ", line)
        if field := _FIELD_PATTERN.fullmatch(field_line):
            return self._parse_field(field)
        reject_foreign_chords(line)
        if not self._is_heading(line):
            self._has_seen_music_line = True
            return line
        self._title_line_count += 1
        previous_values = self.key_name, self.meter, self.bpm, self.form
        self._parse_values(line)
        has_values = previous_values != (self.key_name, self.meter, self.bpm, self.form)
        if self._title_line_count == 1 and not has_values and "tuning" not in line.lower():
            self.title = self.title or normalize_title(line)
        return None

    def _is_heading(self, line: str) -> bool:
        if self._has_seen_music_line or self._title_line_count == MAX_TITLE_LINES:
            return False
        if has_numerals([line]) or (self.key_name and resembles_numerals(line)):
            return False
        return is_title(line) or _is_tempo_mark(line)

    def _parse_field(self, field: re.Match[str]) -> str | None:
        """Return a time signature if `field` changes the meter after the first line of music."""
        if _contains_bars(field[0]):
            raise UserError("There are bars in this heading. Put them on a line of their own.")
        text = field[0]
        if free_text_name := field["free_text_name"]:
            trailing_fields = _TRAILING_FIELDS_PATTERN.search(field["value"])
            text = trailing_fields[0] if trailing_fields else ""
            if free_text_name.lower() in ("title", "song"):
                title = field["value"].removesuffix(text)
                self.title = normalize_title(title.removesuffix("}" * field[0].startswith("{")))
        if not self._has_seen_music_line:
            self._parse_values(text)
            return None
        first_meter, first_key_name = self.meter, self.key_name
        self.meter, self.key_name = None, ""
        self._parse_values(text)
        new_meter, self.meter = self.meter, first_meter
        self.has_key_change |= bool(first_key_name) and self.key_name not in ("", first_key_name)
        self.key_name = first_key_name or self.key_name
        return f"({new_meter})" if new_meter else None

    def _parse_values(self, text: str) -> None:
        """Record the key, form, meter and tempo in `text`, where present."""
        if key_field := _KEY_FIELD_PATTERN.search(text):
            if not self.key_name and not self._has_seen_music_line:
                self.key_mode = parse_key_mode(key_field[1])
            self.key_name = self.key_name or normalize_key_name(key_field[1])
        if form := _FORM_PATTERN.match(text):
            self.form = re.sub(r"[^A-F]", "", form[1])
        remainder = self._extract_time_signatures(text)
        if remainder == text and (meter_field := _METER_FIELD_PATTERN.search(text)):
            value = meter_field[1]
            if ":" not in value:  # `Time: 3:45` is a duration
                self._set_meter(_NAMED_METERS.get(value.lower()) or Meter.parse(value))
        if (bpm := _find_bpm(remainder)) is not None:
            if not MIN_BPM <= bpm <= MAX_BPM or self.bpm not in (None, bpm):
                raise UserError(f"A chart has one tempo, from {MIN_BPM:g} to {MAX_BPM:g} BPM.")
            self.bpm = bpm

    def _extract_time_signatures(self, text: str) -> str:
        """Record each time signature in `text`, and return `text` without them."""
        for numerator, denominator in _TIME_SIGNATURE_PATTERN.findall(text):
            self._set_meter(Meter.parse(f"{numerator}/{denominator}"))
        return _TIME_SIGNATURE_PATTERN.sub("", text).strip()

    def _set_meter(self, meter: Meter) -> None:
        if self.meter not in (None, meter):
            raise UserError(
                f"The heading has two meters. Write {meter} in the bar where it begins."
            )
        self.meter = meter


def _contains_bars(field_line: str) -> bool:
    """Return whether chords follow a bar line, or the value of a `Key:` field, in `field_line`."""
    after_key = re.fullmatch(r"(?i)key ?[:=] ?\S+((?: \S+){2,})", field_line)
    if after_key and all(map(try_parse_chord, after_key[1].split())):
        return True
    return any(map(try_parse_chord, re.findall(r"\|[ :]*([^ |]+)", field_line)))


def _is_tempo_mark(line: str) -> bool:
    return any(pattern.fullmatch(line) for pattern in _TEMPO_PATTERNS)


def _find_bpm(text: str) -> float | None:
    """Return the tempo stated in `text`, in quarter notes per minute, or None."""
    for pattern in _TEMPO_PATTERNS:
        if match := pattern.search(text):
            beat_unit = match.groupdict().get("beat_unit", "q").lower()
            return float(match["number"].replace(",", ".")) * _count_quarters(beat_unit)
    return None


def _count_quarters(beat_unit: str) -> float:
    """Return the length in quarter notes of a `beat_unit` such as `♩`, `♩.` or `1/8`."""
    note_sign = beat_unit.rstrip(" .")
    quarters = _QUARTERS_PER_NOTE_SIGN.get(note_sign) or 4.0 * Fraction(note_sign)
    return quarters * 1.5 if "." in beat_unit else quarters
