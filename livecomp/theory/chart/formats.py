"""Choosing the parser for a chart by its contents. Every chart that a user gives passes here."""

import re
from functools import partial

from livecomp.errors import UserError
from livecomp.theory.chart.parser import check_text_length, parse_chart
from livecomp.theory.chart.song import LINK_START_PATTERN, ChartOptions, Song

_SCORE_START_PATTERN = re.compile(r"<score-(?:partwise|timewise)")
_UNSUPPORTED_FORMATS = {
    "%PDF": "a PDF file",
    "{\\rtf": "rich text (RTF)",
    "<?xml": "XML, but not a MusicXML score",
    "<!doctype html": "a web page with no iReal Pro link",
    "<html": "a web page with no iReal Pro link",
}


def list_songs(text: str, options: ChartOptions) -> list[Song]:
    """Return the one or more songs in `text`, or raise UserError."""
    # A format's parser is imported only on use, to keep start-up short.
    if _SCORE_START_PATTERN.search(text):
        from livecomp.theory.chart.lead_sheet_chart import build_lead_sheet_chart
        from livecomp.theory.chart.musicxml import parse_lead_sheet

        chart = build_lead_sheet_chart(parse_lead_sheet(text))
        return [Song(chart.title, "", lambda: chart)]
    if LINK_START_PATTERN.search(text):
        from livecomp.theory.chart.ireal_links import list_ireal_songs

        return list_ireal_songs(text)
    for prefix, description in _UNSUPPORTED_FORMATS.items():
        if text.lstrip()[: len(prefix)].lower() == prefix.lower():
            raise UserError(f"This is {description}. Save the chords as plain text or MusicXML.")
    check_text_length(text)
    if "{" in text or "[" in text:
        from livecomp.theory.chart.chordpro import is_chordpro, list_chordpro_songs

        if is_chordpro(text):
            return list_chordpro_songs(text, options) or [Song("", "", partial(parse_chart, ""))]
    chart = parse_chart(text, options)
    return [Song(chart.title, "", lambda: chart)]
