"""A real PostgreSQL on loopback, started once for the tests that ask for it."""

import os
import shutil
import subprocess
import tempfile
import uuid
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import psycopg
import pytest

from tests.support.project import free_port

WAITING = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND pg_blocking_pids(pid) <> '{}'"


class Postgres:
    def __init__(self, programs):
        self.programs = programs
        self.folder = Path(tempfile.mkdtemp(prefix="driftd-postgres-"))
        self.port = free_port()
        self.user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
        if self.user:
            shutil.chown(self.folder, self.user)
        self.call("initdb", "--username=driftd", "--auth=trust", "--encoding=UTF8", "--no-sync")
        self.start()

    def call(self, program, *arguments):
        command = [self.programs / program, "-D", self.folder / "data", *arguments]
        subprocess.run(command, check=True, user=self.user, cwd=self.folder, capture_output=True)

    def start(self):
        settings = f"-p {self.port} -k {self.folder} -c listen_addresses=127.0.0.1 -c fsync=off"
        self.call("pg_ctl", "-o", settings, "-l", self.folder / "log", "-w", "start")

    def stop(self):
        self.call("pg_ctl", "-m", "immediate", "-w", "stop")

    def url(self, database):
        return f"postgresql://driftd@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        name = f"test_{uuid.uuid4().hex}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)


def find_programs():
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return Path(found).parent if found else None


@pytest.fixture(scope="session")
def postgres():
    if (programs := find_programs()) is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("PostgreSQL is not installed")
    server = Postgres(programs)
    yield server
    server.stop()
    shutil.rmtree(server.folder)


@pytest.fixture
def postgres_url(postgres):
    url = postgres.new_database()
    yield url
    # Its files are removed faster now than once they have reached the disk.
    with psycopg.connect(postgres.url("postgres"), autocommit=True) as connection:
        connection.execute(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")


@pytest.fixture
def meanwhile(postgres_url):
    """Start work in another thread. Return its future once it has ended, or waits for a lock in PostgreSQL."""
    with psycopg.connect(postgres_url, autocommit=True) as observer, ThreadPoolExecutor() as pool:

        def waiting():
            return observer.execute(WAITING).fetchone()[0]

        def start(work, *arguments):
            before, future = waiting(), pool.submit(work, *arguments)
            while not future.done() and waiting() <= before:
                wait([future], timeout=0.002)
            return future

        yield start


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path / 'driftd.db'}"
    return request.getfixturevalue("postgres_url")
