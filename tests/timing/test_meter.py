from itertools import islice

import pytest

from livecomp.timing.meter import Meter, MeterMap

# The change to 3/4 shortens the second bar to 480 ticks.
METER_MAP = MeterMap([(0, Meter(4, 4)), (2400, Meter(3, 4))])


@pytest.mark.parametrize(
    ("tick", "expected"),
    [
        (-1, (-1920, Meter(4, 4))),
        (0, (0, Meter(4, 4))),
        (2399, (1920, Meter(4, 4))),
        (2400, (2400, Meter(3, 4))),
        (4000, (3840, Meter(3, 4))),
    ],
)
def test_get_bar_returns_start_and_meter(tick, expected):
    assert METER_MAP.get_bar(tick) == expected


@pytest.mark.parametrize(("tick", "expected"), [(0, 0), (1, 1920), (1921, 2400), (2401, 3840)])
def test_round_up_to_bar_line(tick, expected):
    assert METER_MAP.round_up_to_bar_line(tick) == expected


def test_iter_bar_lines_includes_meter_changes_and_continues_past_last():
    assert list(islice(METER_MAP.iter_bar_lines(), 4)) == [1920, 2400, 3840, 5280]
