"""The chords of a chart or a chord loop."""

from bisect import bisect_right

from msgspec import Struct

from livecomp.engine.snapshot import ChartOutline
from livecomp.theory.chart.model import Chart
from livecomp.theory.chord import Chord, ChordSpan
from livecomp.timing.meter import Meter

DEMO_CHART_TEXT = "C | G/B | Am7 | Fmaj7 | C/E | Dm7 G7 | Em7 Am7 | Dm7 G7"


class Progression(Struct, frozen=True):
    """Chords that are known in advance and repeat. It has no `spans` while chords are live."""

    spans: tuple[ChordSpan, ...] = ()
    text: str = ""  # for display
    chart: Chart | None = None  # kept to rebuild `spans` in another meter
    outline: ChartOutline = ChartOutline()
    symbols: tuple[str, ...] = ()  # of `spans`, in the chart's spelling
    bar_starts: tuple[int, ...] = ()  # of the chart's bars
    main_meter: Meter | None = None  # of the bars with none of their own; None if all share one
    labels: tuple[tuple[int, str], ...] = ()  # (start tick, label) of each labeled section

    @classmethod
    def from_chart(cls, chart: Chart, meter: Meter) -> "Progression":
        spans, symbols = zip(*chart.build_spelled_spans(meter), strict=True)
        spellings: dict[Chord, str] = {}
        for span, symbol in zip(spans, symbols, strict=True):
            if span.chord:
                spellings.setdefault(span.chord, symbol)
        outline = ChartOutline(
            chart.title, chart.key_text, chart.sections, tuple(spellings.items())
        )
        return cls(
            spans,
            chart.text,
            chart,
            outline=outline,
            symbols=symbols,
            bar_starts=tuple(chart.build_bar_starts(meter)[:-1]),
            main_meter=meter if any(bar.meter for bar in chart.bars) else None,
            labels=chart.build_labels(meter),
        )

    def find_bar_index(self, offset: int) -> int:
        """Return the index of the chart's bar that contains the tick `offset`."""
        return bisect_right(self.bar_starts, offset) - 1
