"""A non-blocking, typed message channel over a socket pair.

`multiprocessing.Connection` is not used because its `send` blocks when the peer does not read. A
frame is a 4-byte length followed by a MessagePack array of tagged structs.
"""

import os
import select
import socket
import struct
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Generic, TypeVar

import msgspec

MAX_BACKLOG_BYTES = 32 << 20  # hours of playing, in case the peer is suspended

_FRAME_HEADER = struct.Struct("<I")
_READ_SIZE_BYTES = 1 << 16

SentT = TypeVar("SentT")
ReceivedT = TypeVar("ReceivedT")


def _encode_custom_type(value: Any) -> object:
    """Encode a path as bytes, since it need not be UTF-8, and a numpy scalar as a plain number."""
    return os.fsencode(value) if isinstance(value, Path) else value.item()


def _decode_path(_type: type, encoded: bytes) -> Path:
    return Path(os.fsdecode(encoded))


_ENCODER = msgspec.msgpack.Encoder(enc_hook=_encode_custom_type)


def encode_value(value: object) -> bytes:
    """Encode a part of a message that its receiver only stores."""
    return _ENCODER.encode(value)


def decode_value(encoded: bytes, value_type: type[ReceivedT]) -> ReceivedT:
    return msgspec.msgpack.decode(encoded, type=value_type, strict=False, dec_hook=_decode_path)


class MessageChannel(Generic[SentT, ReceivedT]):
    """One end of a channel. No method blocks unless it is given a timeout.

    `received_type` is the union of the tagged structs that the peer sends. Data that the peer is
    not ready for stays in a backlog until a later `send` or `flush`.
    """

    def __init__(self, connection: socket.socket, received_type: Any) -> None:
        connection.setblocking(False)
        self.is_closed = False  # the peer has closed, and all that it sent has been received
        self._connection = connection
        self._decoder = msgspec.msgpack.Decoder(
            list[received_type], strict=False, dec_hook=_decode_path
        )
        self._backlog = bytearray()
        self._receive_buffer = bytearray()

    @property
    def has_backlog(self) -> bool:
        return bool(self._backlog)

    def fileno(self) -> int:
        """Return the descriptor, so that `select` accepts a channel."""
        return self._connection.fileno()

    def send(self, *messages: SentT) -> None:
        """Send `messages` in one frame, or drop them if the backlog exceeds MAX_BACKLOG_BYTES."""
        if len(self._backlog) < MAX_BACKLOG_BYTES:
            payload = _ENCODER.encode(messages)
            self._backlog += _FRAME_HEADER.pack(len(payload)) + payload
        self.flush()

    def flush(self, timeout_s: float = 0.0) -> None:
        """Write as much of the backlog as the peer accepts within `timeout_s`."""
        deadline_s = time.perf_counter() + timeout_s
        while self._backlog:
            try:
                del self._backlog[: self._connection.send(self._backlog)]
            except BlockingIOError:
                remaining_s = deadline_s - time.perf_counter()
                if remaining_s <= 0:
                    return
                select.select([], [self], [], remaining_s)
            except OSError:  # the peer has closed
                self._backlog.clear()

    def receive_messages(self, timeout_s: float | None = 0.0) -> list[ReceivedT]:
        """Return the messages of all complete frames. With None, wait for data without limit."""
        if timeout_s != 0:
            select.select([self], [], [], timeout_s)
        try:
            chunk = self._connection.recv(_READ_SIZE_BYTES)
        except BlockingIOError:
            return []
        except OSError:
            chunk = b""
        self.is_closed = not chunk
        buffer = self._receive_buffer
        buffer += chunk
        messages: list[ReceivedT] = []
        while len(buffer) >= _FRAME_HEADER.size:
            (payload_size,) = _FRAME_HEADER.unpack_from(buffer)
            frame_size = _FRAME_HEADER.size + payload_size
            if len(buffer) < frame_size:
                break
            payload = buffer[_FRAME_HEADER.size : frame_size]
            del buffer[:frame_size]
            messages += self._decoder.decode(payload)
        return messages


def wait_for_channels(
    channels: Sequence[MessageChannel[Any, Any]], timeout_s: float
) -> list[MessageChannel[Any, Any]]:
    """Wait at most `timeout_s` for data. Return the channels that have some, in the same order."""
    if sys.platform == "win32":  # there only `sleep` has a timer finer than 16 ms
        time.sleep(timeout_s)
        timeout_s = 0.0
    return select.select(channels, (), (), timeout_s)[0]
