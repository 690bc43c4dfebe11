"""Opens and reads a `PortManager` on the fake binding."""

from livecomp.config.device_settings import DeviceSettings
from livecomp.midi.port_manager import PortManager


def open_ports(**settings):
    manager = PortManager(None)
    manager.select_ports(DeviceSettings(**settings))
    manager.scan_ports()
    return manager


def read_messages(manager):
    return [tuple(message) for _, message in manager.read_messages()]
