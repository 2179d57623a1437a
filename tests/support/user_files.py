"""Users' files in an empty working directory, so that messages name them as a user would see them."""

import os
from pathlib import Path

import pytest

from driftd.errors import UserError


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in list(os.environ):
        if name.startswith("DRIFTD_") or name == "OPENAI_API_KEY":
            monkeypatch.delenv(name)


def write(name, content):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def problems_of(function, *arguments, **options):
    with pytest.raises(UserError) as caught:
        function(*arguments, **options)
    return list(caught.value.problems)
