import pytest

from livecomp.errors import UserError
from livecomp.midi.port_names import build_port_listing, find_port

LISTING = build_port_listing(
    "alsa", ["Keys:Keys MIDI 1 20:0", "Keys 2 24:0", "Pad 28:0", "Pad 32:0"]
)


@pytest.mark.parametrize(
    ("query", "expected_name"),
    [
        ("midi 1", "Keys:Keys MIDI 1"),
        ("KEYS 2", "Keys 2"),
        ("24:0", "Keys 2"),
        ("Keys 2 99:0", "Keys 2"),
        ("pad", "Pad"),
        ("#2", "Pad #2"),
    ],
)
def test_find_port_accepts_any_unambiguous_substring(query, expected_name):
    assert find_port(query, LISTING, "input") == expected_name


@pytest.mark.parametrize(
    ("query", "error_pattern"),
    [("keys", "more than one.*Keys:Keys MIDI 1, Keys 2"), ("Kyes 2", "mean Keys 2")],
)
def test_find_port_lists_candidates_for_ambiguous_or_unknown_query(query, error_pattern):
    with pytest.raises(UserError, match=error_pattern):
        find_port(query, LISTING, "input")
