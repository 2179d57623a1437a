import contextlib

import pytest

from tests.support.alerting import Alertmanager, Prometheus


@pytest.fixture(scope="session")
def watchers(tmp_path_factory):
    """Shared, with a job for each test, since Prometheus takes five seconds to find its targets."""
    folder = tmp_path_factory.mktemp("watchers")
    with contextlib.ExitStack() as stack:
        alertmanager = Alertmanager(folder, stack, group_wait="100ms")
        yield Prometheus(folder, stack, ("swap", "outage", "dashboards"), alertmanager), alertmanager
