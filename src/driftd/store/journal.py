"""SQLite's journal mode. WAL needs memory that all processes share, so on a network volume it corrupts the file."""

import re
from pathlib import Path

_MOUNTS = Path("/proc/self/mounts")
_NETWORK = re.compile(
    r"nfs\d?|cifs|smb\w*|9p|afs|ceph|glusterfs|lustre|gpfs|beegfs|gfs2|ocfs2|wekafs|virtiofs|vboxsf|prl_fs|fakeowner"
    r"|drvfs|vmhgfs|davfs|panfs|pvfs2|fuse(?!\.fuse-overlayfs)(\..+)?"
)


def network_file_system(path: Path) -> str | None:
    """Its type, if the file is on one. Only Linux tells."""
    real, deepest, found = path.resolve(), 0, ""
    mounts = _MOUNTS.read_text(errors="surrogateescape") if _MOUNTS.exists() else ""
    for _, escaped, kind, *_ in (line.split(" ") for line in mounts.split("\n") if line):
        folder = Path(re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), escaped))
        if real.is_relative_to(folder) and len(folder.parts) >= deepest:  # a later mount hides an earlier one
            deepest, found = len(folder.parts), kind
    return found if _NETWORK.fullmatch(found) else None
