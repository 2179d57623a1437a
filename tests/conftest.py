import time

import pytest
import structlog

from driftd.config.schedule import DAY
from tests.support.fleet import fleet  # noqa: F401
from tests.support.postgres import database_url, meanwhile, postgres, postgres_url  # noqa: F401
from tests.support.project import project, provider  # noqa: F401

# By default it prints, and a daemon in a thread would then spoil the output of a command.
structlog.configure(logger_factory=structlog.stdlib.LoggerFactory())


@pytest.fixture(autouse=True)
def within_one_day():
    """Budgets renew at 00:00 UTC, which must not fall in the middle of a test."""
    if (left := -time.time() % DAY) < 20:
        time.sleep(left)
