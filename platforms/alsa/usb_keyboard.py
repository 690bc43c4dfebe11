"""A USB MIDI piano made of the kernel's gadget driver and its dummy host controller.

The kernel's own USB audio driver serves the host side, as it would for real hardware.
"""

import os
from pathlib import Path

import mido

from harness.waiting import wait_until

PRODUCT_NAME = "Soft Piano"

_GADGET_DIRECTORY = Path("/sys/kernel/config/usb_gadget/piano")
_GADGET_CARD_INDEX = 6
_AUTHORIZED_PATH = Path("/sys/bus/usb/devices/1-1/authorized")
_SEQUENCER_DRIVER_DIRECTORY = Path("/sys/bus/snd_seq/drivers/snd_seq_midi")
_HOST_DEVICE_PATH = Path("/dev/snd/midiC0D0")


class UsbKeyboard:
    """Plays keys, and records what it receives. It is sound card 0, which has no audio."""

    def __init__(self) -> None:
        for name, value in (
            ("idVendor", "0x1d6b"),
            ("idProduct", "0x0104"),
            ("strings/0x409/product", PRODUCT_NAME),
            ("functions/midi.0/index", str(_GADGET_CARD_INDEX)),
            ("configs/c.1/MaxPower", "100"),
        ):
            (_GADGET_DIRECTORY / name).parent.mkdir(parents=True, exist_ok=True)
            (_GADGET_DIRECTORY / name).write_text(value)
        (_GADGET_DIRECTORY / "configs/c.1/midi.0").symlink_to(
            _GADGET_DIRECTORY / "functions/midi.0"
        )
        (_GADGET_DIRECTORY / "UDC").write_text("dummy_udc.0")
        wait_until(_HOST_DEVICE_PATH.exists, "the USB device")
        # Hide the gadget's own end from the sequencer.
        (gadget_device,) = _SEQUENCER_DRIVER_DIRECTORY.glob(f"*-{_GADGET_CARD_INDEX}-0")
        (_SEQUENCER_DRIVER_DIRECTORY / "unbind").write_text(gadget_device.name)
        device_path = f"/dev/snd/midiC{_GADGET_CARD_INDEX}D0"
        self._descriptor = os.open(device_path, os.O_RDWR | os.O_NONBLOCK)
        self._parser = mido.Parser()

    def press_keys(self, pitches: list[int], velocity: int = 90) -> None:
        for pitch in pitches:
            os.write(self._descriptor, mido.Message("note_on", note=pitch, velocity=velocity).bin())

    def read_messages(self) -> list[list[int]]:
        """Return the messages received since the last call."""
        try:
            self._parser.feed(os.read(self._descriptor, 4096))
        except BlockingIOError:
            return []
        return [message.bytes() for message in self._parser]

    def disconnect_cable(self) -> None:
        _AUTHORIZED_PATH.write_text("0")

    def connect_cable(self) -> None:
        _AUTHORIZED_PATH.write_text("1")
        wait_until(_HOST_DEVICE_PATH.exists, "the USB device")
