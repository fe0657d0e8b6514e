import pytest

from seek_rpc import Seek


@pytest.fixture
def options(world):
    return {"env": world.env, "dir": world.project}


@pytest.fixture
def seek(options):
    with Seek(**options) as made:
        yield made


@pytest.fixture
def thread(seek):
    return seek.start_thread()
