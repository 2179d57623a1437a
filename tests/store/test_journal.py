import sqlite3
from contextlib import closing

import pytest

from driftd.errors import UserError
from driftd.store import journal
from driftd.store.database import Database


@pytest.fixture
def mount(tmp_path, monkeypatch):
    """Gives the folder `my data` a type of file system, and returns a database's path in it."""

    def as_type(kind):
        lines = ["server:/ / nfs rw 0 0", f"a {tmp_path} ext4 rw 0 0", rf"b {tmp_path}/my\040data {kind} rw 0 0"]
        (tmp_path / "mounts").write_text("\n".join([*lines, f"c {tmp_path}/my nfs rw 0 0\n"]))
        return tmp_path / "my data" / "driftd.db"

    monkeypatch.setattr(journal, "_MOUNTS", tmp_path / "mounts")
    return as_type


def mode_after_opening(path):
    with closing(Database(f"sqlite:///{path}")) as database, database.read() as tx:
        return tx.exec_driver_sql("PRAGMA journal_mode").scalar()


@pytest.mark.parametrize(
    ("kind", "mode"), [("xfs", "wal"), ("nfs4", "delete"), ("fuse.gcsfuse", "delete"), ("fuse.fuse-overlayfs", "wal")]
)
def test_wal_is_for_local_disks(mount, kind, mode):
    assert mode_after_opening(mount(kind)) == mode


@pytest.mark.parametrize("kind", ["smb3", "9p", "virtiofs", "drvfs", "vmhgfs", "davfs", "panfs", "pvfs2"])
def test_shared_folders_and_cluster_file_systems_are_not_local(mount, kind):
    assert journal.network_file_system(mount(kind)) == kind


def test_an_existing_database_leaves_wal_with_its_rows_once_nobody_has_it_open(mount):
    assert mode_after_opening(mount("ext4")) == "wal"
    path = mount("cifs")
    with closing(sqlite3.connect(path)) as other:
        other.executescript("CREATE TABLE mine (n); INSERT INTO mine VALUES (7)")
        with pytest.raises(UserError, match=r"unsafe on a network volume \(cifs\)"):
            mode_after_opening(path)
    assert mode_after_opening(path) == "delete"
    with closing(sqlite3.connect(path)) as other:
        assert other.execute("SELECT n FROM mine").fetchall() == [(7,)]
