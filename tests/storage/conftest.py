import pytest

from livecomp.storage import models, presets


@pytest.fixture
def bundled_directory(tmp_path, monkeypatch):
    """Replace the bundled presets and models with `pop` (number 0) and `jazz` (number 1)."""
    root = tmp_path / "bundled"
    (root / "presets").mkdir(parents=True)
    (root / "models" / "styles").mkdir(parents=True)
    for number, name in enumerate(("pop", "jazz")):
        (root / "presets" / f"{name}.toml").write_text(f'number = {number}\nmodel = "{name}"\n')
        (root / "models" / "styles" / f"{name}.npz").touch()
    for module in (models, presets):
        monkeypatch.setattr(module, "get_bundled_directory", lambda name: root / name)
    return root


@pytest.fixture
def user_presets(home, bundled_directory):
    """The user's presets directory, empty."""
    (home / "presets").mkdir(parents=True)
    return home / "presets"
