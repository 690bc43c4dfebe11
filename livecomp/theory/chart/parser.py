"""The entry point of the parser for text charts and chord sheets."""

from livecomp.errors import UserError
from livecomp.theory.chart.line_classifier import is_prose
from livecomp.theory.chart.lines import ChartLine, annotate_errors, iter_normalized_lines
from livecomp.theory.chart.lyrics import has_lyrics, remove_guitar_lines, remove_lyrics
from livecomp.theory.chart.metadata_parser import ChartMetadataParser
from livecomp.theory.chart.model import Chart, build_chart, normalize_key_name
from livecomp.theory.chart.numerals import convert_numerals, has_numerals, resembles_numerals
from livecomp.theory.chart.sections import parse_sections
from livecomp.theory.chart.song import ChartOptions
from livecomp.theory.chart.spelling_rules import (
    LOWERCASE_NOTICE,
    apply_lowercase_minor,
    reject_spaced_flats,
)
from livecomp.theory.symbols import normalize_music_signs

MAX_CHARACTERS = 200_000
DURATION_NOTICE = "The text gives no durations: each chord lasts one bar, except between bar lines."


def check_text_length(text: str) -> None:
    """Raise UserError if `text` has more than MAX_CHARACTERS, before or after normalization."""
    if len(text) > MAX_CHARACTERS or len(normalize_music_signs(text)) > MAX_CHARACTERS:
        raise UserError(f"A chart has at most {MAX_CHARACTERS:,} characters. Shorten this one.")


def parse_chart(
    text: str, options: ChartOptions | None = None, is_chord_sheet: bool = False
) -> Chart:
    """Parse a chart, or raise UserError with the line number and the cause.

    In a chord sheet, lyrics are skipped and each chord of a line without bar lines lasts one bar.
    Text that has lyrics below its chords is a chord sheet even if `is_chord_sheet` is False.
    """
    check_text_length(text)
    options = options or ChartOptions()
    metadata = ChartMetadataParser()
    lines = _extract_music_lines(remove_guitar_lines(list(iter_normalized_lines(text))), metadata)
    key_name = metadata.key_name
    is_numeral_chart = has_numerals([line.text for line in lines])
    if is_numeral_chart:
        if metadata.has_key_change:
            raise UserError("A chart in numerals has one key. Write the chords as letters.")
        key_name = normalize_key_name(str(options.key)) if options.key else key_name
        lines = _convert_numeral_lines(lines, key_name)
    is_chord_sheet = is_chord_sheet or has_lyrics(lines)
    if is_chord_sheet:
        lines = remove_lyrics(lines)
    reject_spaced_flats(lines)
    minor_lines = apply_lowercase_minor(lines)
    bars, meter = parse_sections(
        minor_lines,
        metadata.form,
        options.meter or metadata.meter,
        has_independent_lines=is_chord_sheet or is_numeral_chart,
    )
    notices = [DURATION_NOTICE] if is_chord_sheet else []
    notices += [LOWERCASE_NOTICE] if minor_lines != lines else []
    return build_chart(bars, meter)._replace(
        bpm=metadata.bpm,
        title=metadata.title,
        key_name=key_name,
        key_mode=metadata.key_mode,
        notices=tuple(notices),
    )


def _extract_music_lines(lines: list[ChartLine], metadata: ChartMetadataParser) -> list[ChartLine]:
    music_lines = []
    for line in lines:
        with annotate_errors(line):
            if (music_text := metadata.parse_line(line.text)) is not None:
                music_lines.append(line._replace(text=music_text))
    # With no music, the title was probably meant as chords. The error will name the invalid one.
    return music_lines or [line for line in lines if ":" not in line.text][:1]


def _convert_numeral_lines(lines: list[ChartLine], key_name: str) -> list[ChartLine]:
    converted_lines = []
    for line in lines:
        is_lyrics = not resembles_numerals(line.text) and is_prose(line.text)
        with annotate_errors(line):
            text = line.text if is_lyrics else convert_numerals(line.text, key_name)
        converted_lines.append(line._replace(text=text))
    return converted_lines
