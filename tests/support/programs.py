"""Programs that tests drive. `.ci/tools` installs them."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def program(*names):
    """The path of the first of these that is installed. Without one, the test is skipped; in CI, it fails."""
    search = os.pathsep.join((str(ROOT / ".tools" / "bin"), os.environ["PATH"]))
    for name in names:
        if found := shutil.which(name, path=search):
            return found
    return (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{names[0]} is not installed; run .ci/tools")


def output_of(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
