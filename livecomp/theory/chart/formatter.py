"""Writing a chart as text."""

from collections.abc import Mapping, Sequence

from livecomp.theory.chart.line_classifier import split_label, split_repeat_count
from livecomp.theory.chart.model import Chart, Section

BARS_PER_LINE = 4


def format_chart(chart: Chart) -> str:
    """Return text that parses to the same title, key, meter, tempo, sections and chords."""
    tempo = chart.bpm and f"{round(chart.bpm, 2):g}"
    fields = {"Title": chart.title, "Key": chart.key_text, "Time": chart.meter, "Tempo": tempo}
    return "\n".join(format_fields(fields) + format_sections(chart.sections, chart.format_bars()))


def format_fields(values_by_name: Mapping[str, object]) -> list[str]:
    """Return a line such as `Key: G` for each value that is set."""
    return [f"{name}: {value}".replace("|", "/") for name, value in values_by_name.items() if value]


def format_sections(sections: Sequence[Section], bar_texts: Sequence[str]) -> list[str]:
    """Return a line for each section label, and for each `BARS_PER_LINE` bars."""
    lines = []
    for label, first_bar, bar_count in sections:
        if label:
            lines.append(_format_label(label))
        texts = bar_texts[first_bar : first_bar + bar_count]
        for start in range(0, bar_count, BARS_PER_LINE):
            lines.append(f"| {' | '.join(texts[start : start + BARS_PER_LINE])} |")
    return lines


def _format_label(label: str) -> str:
    """A label that would be read as a mark, a count or a chord becomes a plain section label."""
    text = f"[{label}]"
    is_label = split_label(text) == (label, "") and not split_repeat_count(label)[1]
    return text if is_label else "[Section]"
