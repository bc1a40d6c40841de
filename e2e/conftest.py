"""Installs the pinned clients, then takes the network and the environment away before any test runs."""

import os
from pathlib import Path

import pytest

import claude_code
import other_hosts
import sandbox

_clients: dict[other_hosts.Host, other_hosts.Client] = {}


def pytest_configure() -> None:
    if "DONEGATE_BINARY" not in os.environ:
        raise pytest.UsageError("start these tests with `e2e/run BINARY`")
    cache = Path(os.environ["DONEGATE_CLIENTS"])
    claude_code.install(cache)
    _clients.update({host: other_hosts.install(host, cache) for host in other_hosts.HOSTS})
    sandbox.clear_environment(Path(os.environ["DONEGATE_BINARY"]), keep="CLAUDE_CODE_CLIENT")
    sandbox.isolate()


@pytest.fixture(params=other_hosts.HOSTS)
def client(request: pytest.FixtureRequest) -> other_hosts.Client:
    """Codex, Gemini and Copilot in turn."""
    return _clients[request.param]


@pytest.fixture
def copilot() -> other_hosts.Client:
    return _clients["copilot"]
