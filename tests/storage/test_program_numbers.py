from hypothesis import given
from hypothesis import strategies as st

from livecomp.storage.program_numbers import assign_numbers


def test_requested_number_is_granted_and_others_get_lowest_free():
    assert assign_numbers({"a": 40, "b": None}, {"a", "b"}, {}) == {"a": 40, "b": 16}


def test_two_presets_can_swap_numbers():
    assert assign_numbers({"a": 17, "b": 16}, {"a", "b"}, {"a": 16, "b": 17}) == {"a": 17, "b": 16}


def test_number_of_deleted_preset_can_be_requested():
    assert assign_numbers({"new": 16}, {"new"}, {"old": 16}) == {"new": 16}


def test_number_of_deleted_preset_is_reused_when_none_is_free():
    previous_numbers = {f"p{number}": number for number in range(16, 128)}
    requests = dict.fromkeys([*previous_numbers, "new"])
    assert "new" not in assign_numbers(requests, set(requests), previous_numbers)
    del requests["p50"]
    assert assign_numbers(requests, set(requests), previous_numbers)["new"] == 50


@given(st.lists(st.dictionaries(st.sampled_from("abcde"), st.none() | st.integers(14, 20))))
def test_number_changes_only_to_requested_number(request_history):
    previous_numbers = {}
    for requests in request_history:
        numbers = assign_numbers(requests, set(requests), previous_numbers)
        assert set(requests) <= set(numbers)
        assert len(set(numbers.values())) == len(numbers)
        assert min(numbers.values(), default=16) >= 16
        for name in requests.keys() & previous_numbers:
            assert numbers[name] in (previous_numbers[name], requests[name])
        previous_numbers = numbers
