"""The messages that would restore each output's receiver, including one that was unplugged."""

from collections.abc import Iterable, KeysView, Sequence

from livecomp.midi_protocol import ReceiverState, ReleaseMessage, get_release_message


class ReleaseTracker:
    """Follows what is sent to the open output, whose state is `receiver_state`.

    A note-off may be sent after a device is unplugged and before a scan detects it. So it also
    keeps a release for every note and control that was sent in this scan interval or the last.
    """

    def __init__(self) -> None:
        self.receiver_state = ReceiverState()
        self._current_interval_releases: set[ReleaseMessage] = set()
        self._previous_interval_releases: set[ReleaseMessage] = set()
        self._undelivered_releases: dict[str, set[ReleaseMessage]] = {}  # by unplugged output

    @property
    def unplugged_outputs(self) -> KeysView[str]:
        return self._undelivered_releases.keys()

    def get_pending_releases(self, selected_output: str | None) -> set[ReleaseMessage]:
        undelivered = self._undelivered_releases.get(selected_output or "", ())
        return self.receiver_state.get_release_messages().union(undelivered)

    def track_message(self, message: Sequence[int]) -> None:
        self.receiver_state.track_message(message)
        if release := get_release_message(message):
            self._current_interval_releases.add(release)

    def start_scan_interval(self, selected_output: str | None) -> None:
        self._previous_interval_releases = self._current_interval_releases
        self._current_interval_releases = self.get_pending_releases(selected_output)

    def record_unplugged_output(self, name: str) -> None:
        self._undelivered_releases[name] = (
            self._current_interval_releases
            | self._previous_interval_releases
            | self.receiver_state.get_release_messages()
        )

    def add_undelivered_releases(self, name: str, releases: Iterable[ReleaseMessage]) -> None:
        self._undelivered_releases.setdefault(name, set()).update(releases)

    def pop_undelivered_releases(self, name: str) -> list[ReleaseMessage]:
        """Return what the output `name` has missed, with the note-offs first."""
        return sorted(self._undelivered_releases.pop(name, ()))
