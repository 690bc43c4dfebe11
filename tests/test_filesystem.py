import errno
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from livecomp.errors import UserError
from livecomp.filesystem import (
    check_output_path,
    is_same_file,
    sanitize_file_name,
    write_atomically,
)

requires_posix = pytest.mark.skipif(os.name != "posix", reason="requires a POSIX file system")


@requires_posix
def test_write_atomically_preserves_permissions_and_symbolic_link(tmp_path):
    path, link = tmp_path / "take.mid", tmp_path / "link.mid"
    path.touch(0o600)
    link.symlink_to(path)
    write_atomically(link, b"new")
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"new", 0o600)
    assert link.is_symlink()


@requires_posix
def test_write_atomically_replaces_self_referential_link(tmp_path):
    link = tmp_path / "loop.mid"
    link.symlink_to("loop.mid")
    write_atomically(link, b"new")
    assert link.read_bytes() == b"new"


@requires_posix
def test_write_atomically_rejects_named_pipe(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    with pytest.raises(UserError, match="not a regular file"):
        write_atomically(pipe, b"new")
    assert pipe.is_fifo()


def test_write_atomically_rejects_read_only_file(tmp_path):
    path = tmp_path / "take.mid"
    path.touch(0o444)
    with pytest.raises(UserError, match="read-only"):
        write_atomically(path, b"new")
    assert path.read_bytes() == b""


def test_failed_write_keeps_old_content_and_removes_temporary_file(tmp_path):
    def generate_failing_blocks():
        yield b"half"
        raise OSError(errno.ENOSPC, "No space left on device")

    path = tmp_path / "take.wav"
    path.write_bytes(b"old")
    with pytest.raises(UserError, match="No space"):
        write_atomically(path, generate_failing_blocks())
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


def test_check_output_path_requires_existing_directory(tmp_path):
    check_output_path(tmp_path / "take.mid")
    with pytest.raises(UserError, match="there is no directory"):
        check_output_path(tmp_path / "missing" / "take.mid")


def test_is_same_file_compares_files_not_path_text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "take.mid").touch()
    assert is_same_file("./take.mid", tmp_path / "take.mid")
    assert not is_same_file("missing.mid", "missing.mid")


@given(st.text())
def test_sanitize_file_name_is_idempotent(name):
    sanitized = sanitize_file_name(name)
    assert sanitize_file_name(sanitized) == sanitized
