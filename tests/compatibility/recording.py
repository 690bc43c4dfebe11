"""Recorded digests. After an intended change of the music, this command records them again:

UPDATE_SNAPSHOTS=1 pytest tests/compatibility/test_recorded_*.py

Seeded output depends on floating-point rounding, which differs between processors and builds of
numpy. Where it differs from the recording's, the comparison is skipped.
"""

import hashlib
import json
import os
from functools import cache
from pathlib import Path

import numpy as np
import pytest

FINGERPRINT_PATH = Path(__file__).with_name("recorded_arithmetic.txt")


@cache
def fingerprint_arithmetic() -> str:
    """Return a digest of the matrix products, functions and sorting that the models rely on."""
    digest = hashlib.sha256(np.__version__.encode())
    for dtype in (np.float32, np.float64):
        values = np.random.default_rng(0).random((64, 96)).astype(dtype)
        products = (values @ values.T, values @ values[0], values.sum(axis=1))
        functions = (np.exp(values), np.log(values), np.tanh(values))
        for result in (*products, *functions, np.argsort(values.round(1))):
            digest.update(result.tobytes())
    return digest.hexdigest()[:16]


class Recording:
    """A JSON file beside this module, with the digest of each test case."""

    def __init__(self, file_name: str) -> None:
        self._path = Path(__file__).with_name(file_name)
        self.digests = json.loads(self._path.read_text())

    def check_digest(self, name: str, digest: object) -> None:
        """Assert that `digest` is recorded for `name`. With UPDATE_SNAPSHOTS, record it first."""
        if os.environ.get("UPDATE_SNAPSHOTS"):
            FINGERPRINT_PATH.write_text(fingerprint_arithmetic() + "\n")
            self.digests[name] = digest
            rows = (f"  {json.dumps(key)}: {json.dumps(row)}" for key, row in self.digests.items())
            self._path.write_text("{\n" + ",\n".join(rows) + "\n}\n")
        if FINGERPRINT_PATH.read_text().strip() != fingerprint_arithmetic():
            pytest.skip("the digests were recorded with another processor or build of numpy")
        assert digest == self.digests[name], f"{digest} != {self.digests[name]}. {__doc__}"
