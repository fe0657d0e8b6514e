import pytest

from seek_rpc.testing import ScriptedEndpoint

pytest.register_assert_rewrite("tests.world")

from tests.world import World  # noqa: E402


@pytest.fixture
def world(tmp_path):
    """A project folder, a SEEK_HOME and a strict scripted model, all of this test's own."""
    with ScriptedEndpoint() as endpoint, World(tmp_path.resolve(), endpoint) as made:
        yield made
    assert endpoint.refusals == []
    assert "Traceback" not in made.stderr
