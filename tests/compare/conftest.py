import pytest


@pytest.fixture(autouse=True)
def no_clone_is_left(world):
    (scratch := world.folder / "scratch").mkdir()
    world.env |= dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(scratch))
    yield
    assert list(scratch.iterdir()) == []
