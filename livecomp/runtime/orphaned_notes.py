"""Silences the output from the main process, when no engine process is left to do it."""

import threading
from collections.abc import Callable, Iterable, Set
from contextlib import closing, suppress

from livecomp.config.device_settings import DeviceSettings
from livecomp.errors import UserError
from livecomp.midi.port_manager import PortManager
from livecomp.midi.port_names import PortKey
from livecomp.midi_protocol import ReleaseMessage

RELEASE_TIMEOUT_S = 3.0


def release_orphaned_notes(
    open_ports: Callable[[], PortManager],
    settings: DeviceSettings,
    peers: Iterable[PortKey],
    releases: Set[ReleaseMessage],
) -> None:
    """Open the output of `settings` and send `releases`. A blocked driver is abandoned."""

    def send_releases() -> None:
        with suppress(UserError), closing(open_ports()) as ports:
            ports.select_ports(settings)
            ports.scan_ports()
            ports.reconnect_peers(peers)
            ports.release_orphaned_notes(releases)

    thread = threading.Thread(target=send_releases, name="release", daemon=True)
    thread.start()
    thread.join(RELEASE_TIMEOUT_S)
