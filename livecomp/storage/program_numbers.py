"""Stable Program Change numbers for the user's presets.

A number stays reserved for its preset even while the file is invalid or missing, so that a foot
controller never starts to select a different preset. Presets are identified by normalized name.
"""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Literal

from msgspec import Struct

from livecomp.config.field_types import DataByte
from livecomp.errors import UserError
from livecomp.storage.file_signature import FileSignature, read_file_signature
from livecomp.storage.paths import get_config_directory
from livecomp.storage.toml_files import read_toml, write_toml

FIRST_USER_NUMBER = 16  # lower numbers are reserved for bundled presets
USER_NUMBERS = range(FIRST_USER_NUMBER, 128)


class ProgramNumbersFile(Struct, frozen=True, forbid_unknown_fields=True):
    """The schema of `preset-numbers.toml`."""

    version: Literal[1] = 1
    numbers: dict[str, DataByte] = {}


def get_program_numbers_path() -> Path:
    return get_config_directory() / "preset-numbers.toml"


class ProgramNumberStore:
    """The assigned `numbers` and their file. A failure to read or write it sets `error`."""

    def __init__(self) -> None:
        self.numbers: dict[str, int] = {}
        self.error: str | None = None
        self._last_arguments: tuple[dict[str, int | None], set[str]] | None = None
        self._file_signature: FileSignature | None = None
        self._has_unsaved_changes = False

    def update_numbers(self, requests: dict[str, int | None], existing_names: set[str]) -> None:
        """Apply `assign_numbers` to the stored numbers, in memory only."""
        path = get_program_numbers_path()
        arguments, signature = (requests, existing_names), read_file_signature(path)
        if arguments == self._last_arguments and signature == self._file_signature:
            return
        self._last_arguments, self._file_signature = arguments, signature
        self.error = None
        stored_numbers = None
        try:
            stored_numbers = read_toml(path, ProgramNumbersFile, ProgramNumbersFile()).numbers
        except UserError as error:
            self._set_error(error)
        self.numbers = assign_numbers(requests, existing_names, stored_numbers or self.numbers)
        self._has_unsaved_changes = stored_numbers is not None and self.numbers != stored_numbers

    def save_numbers(self) -> None:
        """Write `numbers` if they differ from the file. A failed write is not retried."""
        if not self._has_unsaved_changes:
            return
        self._has_unsaved_changes = False
        path = get_program_numbers_path()
        try:
            write_toml(path, ProgramNumbersFile(numbers=self.numbers))
        except UserError as error:
            self._set_error(error)
        self._file_signature = read_file_signature(path)

    def _set_error(self, error: UserError) -> None:
        self.error = f"{error} Until then, your presets' numbers may change."


def assign_numbers(
    requests: Mapping[str, int | None],
    existing_names: Collection[str],
    previous_numbers: Mapping[str, int],
) -> dict[str, int]:
    """Return `previous_numbers`, updated with a number for each name in `requests`.

    `requests` maps each valid preset to the number that its file requests, if any.
    `existing_names` also includes invalid presets. A request is granted unless the number is
    outside USER_NUMBERS or belongs to an existing preset. When no number is free, those of deleted
    presets are reused; after that, a preset gets no number.
    """
    owners = {number: name for name, number in previous_numbers.items() if number in USER_NUMBERS}
    moves = _find_grantable_requests(requests, existing_names, owners)
    owners = {number: name for number, name in owners.items() if name not in moves}
    owners |= {number: name for name, number in moves.items()}
    free_numbers = [number for number in USER_NUMBERS if number not in owners]
    free_numbers += [
        number for number, name in sorted(owners.items()) if name not in existing_names
    ]
    unnumbered_names = sorted(set(requests) - set(owners.values()))
    owners |= zip(free_numbers, unnumbered_names, strict=False)
    return {name: number for number, name in sorted(owners.items())}


def _find_grantable_requests(
    requests: Mapping[str, int | None], existing_names: Collection[str], owners: Mapping[int, str]
) -> dict[str, int]:
    """Return the requests for a new number that can be granted together, including swaps."""
    moves = {
        name: number
        for name, number in requests.items()
        if number is not None and number in USER_NUMBERS and owners.get(number) != name
    }
    # Denying one request keeps its current number occupied, which may deny another.
    while True:
        occupied = {
            number
            for number, name in owners.items()
            if name in existing_names and name not in moves
        }
        # Of several requests for one number, the alphabetically first is written last, and wins.
        winners = {moves[name]: name for name in sorted(moves, reverse=True)}
        grantable = {name: number for number, name in winners.items() if number not in occupied}
        if grantable == moves:
            return moves
        moves = grantable
