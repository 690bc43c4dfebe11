"""A fake of both RtMidi bindings that imitates the ALSA, CoreMIDI and Windows backends."""

from collections import deque

from livecomp.midi_protocol import CLOCK_PULSE


class FakeRtMidi:
    """The binding's module interface, and methods with which a test controls the devices."""

    def __init__(self, api: str, is_supriya: bool) -> None:
        self.api, self.is_supriya = api, is_supriya
        self.devices = {"in": [], "out": []}  # (name, ALSA address)
        self.clients = []
        self.busy_devices = set()
        self.loopback_inputs = {}  # by the name of the output that they repeat
        self.is_available = True
        self.sent_messages = []  # (device name, message)
        function_name = "get_compiled_apis" if is_supriya else "get_compiled_api"
        setattr(self, function_name, lambda: [api, "dummy"])

    def get_api_name(self, api):
        return api

    get_compiled_api_by_name = get_api_name

    def MidiIn(self, api, name, queue_size=1024):
        return FakeMidiClient(self, "in")

    def MidiOut(self, api, name):
        return FakeMidiClient(self, "out")

    def add_device(self, name: str, directions: str = "in out", address: str = "20:0") -> None:
        for direction in directions.split():
            self.devices[direction].append((name, address))

    def remove_device(self, name: str) -> None:
        for devices in self.devices.values():
            devices[:] = [device for device in devices if device[0] != name]
        for client in self.clients:
            if client.device_name == name:
                client.device_name = None  # without an error, as on ALSA

    def emit_message(self, device_name, message, delta_s=0.0):
        """Queue `message` on every input client that is connected to the device."""
        for client in self.clients:
            is_connected = client.direction == "in" and client.device_name == device_name
            if is_connected and (message[0] != CLOCK_PULSE or client.receives_clock):
                client.queue.append((list(message), delta_s))


class FakeMidiClient:
    """A fake `MidiIn` or `MidiOut` instance."""

    def __init__(self, binding, direction):
        if not binding.is_available:
            raise RuntimeError("error creating sequencer client object")
        self.binding, self.direction = binding, direction
        self.device_name, self.receives_clock, self.queue = None, False, deque()
        binding.clients.append(self)

    def get_ports(self, **options):
        binding = self.binding
        assert not (options and binding.is_supriya)
        names = [
            name + {"alsa": f" {address}", "winmm": f" {index}"}.get(binding.api, "")
            for index, (name, address) in enumerate(binding.devices[self.direction])
        ]
        # By default python-rtmidi decodes UTF-8 names with the platform's legacy encoding.
        legacy_encoding = {"core": "mac_roman", "winmm": "latin-1"}.get(binding.api)
        if legacy_encoding and not binding.is_supriya and options.get("encoding") != "utf-8":
            return [name.encode().decode(legacy_encoding) for name in names]
        return names

    def get_port_count(self):
        return len(self.binding.devices[self.direction])

    def open_port(self, number, name):
        device_name = self.binding.devices[self.direction][number][0]
        if device_name in self.binding.busy_devices:
            raise OSError("error creating Windows MM MIDI port")
        self.device_name = device_name

    def open_virtual_port(self, name):
        if self.binding.api == "winmm":
            raise NotImplementedError
        self.device_name = name

    def ignore_types(self, sysex=True, timing=True, active_sense=True):
        self.receives_clock = not timing

    def get_message(self):
        return self.queue.popleft() if self.queue else None

    def send_message(self, message):
        if self.device_name is None:
            raise OSError("error sending MIDI message to port")
        self.binding.sent_messages.append((self.device_name, tuple(message)))
        if input_name := self.binding.loopback_inputs.get(self.device_name):
            self.binding.emit_message(input_name, message)

    def close_port(self):
        pass

    def delete(self):
        self.binding.clients.remove(self)  # raises if the client is deleted twice
