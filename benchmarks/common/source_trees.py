"""The two source trees that speed benchmarks compare: the working tree and release 0.1.0."""

import compileall
import io
import subprocess
import tarfile
import tempfile
from pathlib import Path

import click

from benchmarks.common.pieces import get_cache_directory

BASELINE_VERSION = "0.1.0"
BASELINE_COMMIT = "353c623"
_PRODUCT_DIRECTORIES = ("livecomp", "models", "presets")
WORKING_TREE = Path(__file__).resolve().parents[2]


def prepare_working_tree() -> Path:
    """Compile the working tree to bytecode, as an installer would, and return its root."""
    compileall.compile_dir(WORKING_TREE / "livecomp", quiet=1)
    return WORKING_TREE


def prepare_baseline_tree() -> Path:
    """Return the root of `BASELINE_COMMIT`, exported to the cache directory and compiled."""
    tree = get_cache_directory() / f"baseline-{BASELINE_COMMIT}"
    if not tree.exists():
        _export_baseline(tree)
    compileall.compile_dir(tree / "livecomp", quiet=1)
    return tree


def build_tree_environment(tree: Path) -> dict[str, str]:
    """Return the variables with which `python -m livecomp` runs `tree` from any directory."""
    return {"PYTHONPATH": str(tree), "PYTHONSAFEPATH": "1"}


def _export_baseline(tree: Path) -> None:
    command = ["git", "-C", str(WORKING_TREE), "archive", BASELINE_COMMIT, *_PRODUCT_DIRECTORIES]
    result = subprocess.run(command, capture_output=True)
    if result.returncode:
        raise click.ClickException(
            f"The baseline needs commit {BASELINE_COMMIT}: run from a clone with full history. "
            f"git archive reported: {result.stderr.decode()}"
        )
    with tempfile.TemporaryDirectory(dir=tree.parent) as staging_directory:
        staged_tree = Path(staging_directory) / tree.name
        with tarfile.open(fileobj=io.BytesIO(result.stdout)) as archive:
            archive.extractall(staged_tree, filter="data")
        staged_tree.rename(tree)
