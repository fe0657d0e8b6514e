import asyncio
from contextlib import ExitStack

import pytest

from seek_rpc.testing import ScriptedEndpoint
from tests.providers.support import SERVICES, Client


@pytest.fixture
def serve():
    """Starts endpoints, and fails the test if one refused a request."""
    started = []

    def start(*arguments, **options):
        started.append(ScriptedEndpoint(*arguments, **options))
        return started[-1]

    yield start
    for endpoint in started:
        endpoint.close()
    assert [reason for endpoint in started for reason in endpoint.refusals] == []


@pytest.fixture
def endpoint(serve):
    return serve()


@pytest.fixture
def runner():
    with asyncio.Runner() as runner:
        yield runner


@pytest.fixture
def connect(runner):
    with ExitStack() as cleanup:

        def start(endpoint, model="deepseek-flash", **options):
            client = Client(runner, getattr(endpoint, "url", endpoint), model, **options)
            cleanup.callback(lambda: runner.run(client.gateway.aclose()))
            return client

        yield start


@pytest.fixture(params=SERVICES)
def service(request, serve, connect):
    """An endpoint and a client, for each provider in turn."""
    endpoint = serve(request.param)
    return endpoint, connect(endpoint, SERVICES[request.param])
