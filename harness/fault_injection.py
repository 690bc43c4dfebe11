"""Changes the code of the engine processes that are launched within a block."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

from harness.app_process import ENGINE_MODULE
from livecomp.midi_protocol import PROGRAM_CHANGE

FAULT_TRIGGER = [PROGRAM_CHANGE, 99]

# For `sitecustomize`. An audit hook works in a forked process as well as in a spawned one.
_HOOK_TEMPLATE = """
import sys
def patch_engine(event, arguments):
    if event == "exec" and getattr(arguments[0], "co_filename", "").endswith({path_suffix!r}):
        exec({source!r}, {{"sys": sys}})
sys.addaudithook(patch_engine)
"""
_FAULT_SOURCE = f"""
from livecomp.engine.engine import Engine
handle_midi = Engine.handle_midi
def handle_midi_or_raise(self, now_s, message):
    assert list(message) != {FAULT_TRIGGER}, "injected fault"
    handle_midi(self, now_s, message)
Engine.handle_midi = handle_midi_or_raise
"""


@contextlib.contextmanager
def patch_engine_process(source: str) -> Iterator[None]:
    """Run `source` when the engine's module starts. It may use `sys` without an import."""
    path_suffix = os.path.join(*ENGINE_MODULE.split(".")) + ".py"
    script = _HOOK_TEMPLATE.format(path_suffix=path_suffix, source=source)
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "sitecustomize.py").write_text(script)
        python_path = os.pathsep.join(filter(None, [directory, os.environ.get("PYTHONPATH")]))
        with mock.patch.dict(os.environ, PYTHONPATH=python_path):
            yield


def inject_engine_fault() -> contextlib.AbstractContextManager[None]:
    """Make the engine raise an exception when it receives FAULT_TRIGGER."""
    return patch_engine_process(_FAULT_SOURCE)
