"""Stores, renames and exports the kept phrases of a live session, in the main process."""

from collections.abc import Callable

from livecomp.capture.take_files import save_take
from livecomp.engine.commands.types import ExportPhrase, RenamePhrase
from livecomp.engine.events import PhraseKept
from livecomp.engine.melody.kept_phrase import KeptPhrase
from livecomp.errors import UserError
from livecomp.filesystem import sanitize_file_name
from livecomp.storage.file_signature import FileSignature, read_file_signature
from livecomp.storage.kept_phrases import (
    get_phrases_directory,
    list_kept_phrases,
    load_kept_phrase,
    rename_kept_phrase,
    save_kept_phrase,
)


class PhraseService:
    """Owns `phrases`, the list on the screen. Errors go to `notify`. Not thread-safe."""

    def __init__(self, notify: Callable[[str], None]) -> None:
        self.phrases: tuple[KeptPhrase, ...] = ()
        self._notify = notify
        self._directory_signature: FileSignature | None = None
        self._reported_errors: set[str] = set()

    def poll_phrases(self) -> None:
        """Read the list again if a file has been added, removed or renamed."""
        signature = read_file_signature(get_phrases_directory())
        if signature != self._directory_signature:
            self._directory_signature = signature
            self.phrases = list_kept_phrases(self._report_once)

    def handle_request(self, request: PhraseKept | RenamePhrase | ExportPhrase) -> None:
        try:
            self._notify(_execute_request(request))
        except UserError as error:
            self._notify(str(error))
        self.phrases = list_kept_phrases(self._report_once)

    def _report_once(self, message: str) -> None:
        if message not in self._reported_errors:
            self._reported_errors.add(message)
            self._notify(message)


def _execute_request(request: PhraseKept | RenamePhrase | ExportPhrase) -> str:
    """Return the message for the user."""
    match request:
        case PhraseKept(phrase):
            return f"Kept as {save_kept_phrase(phrase)}. Name it or play it from the kept phrases."
        case RenamePhrase(name, new_name):
            return f"Renamed {name} to {rename_kept_phrase(name, new_name)}."
        case ExportPhrase(name, suffix):
            from livecomp.capture.phrase_score import build_phrase_score  # imports the engine

            score = build_phrase_score(load_kept_phrase(name))
            return f"Saved the phrase as {save_take(sanitize_file_name(name), score, suffix)}"
