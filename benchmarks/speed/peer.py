"""deepeval, in an environment of its own."""

import json
import subprocess
import sys
from pathlib import Path

from benchmarks.speed.project import IN_FLIGHT, Project, Usage, suite, timed

VERSION = "4.3.1"


def install(cache: Path) -> None:
    """The only step that uses the network. It runs none of deepeval's code."""
    python = _python(cache)
    uv = [sys.executable, "-m", "uv", "--quiet"]
    if not python.exists():
        subprocess.run([*uv, "venv", "--python", sys.executable, str(python.parents[1])], check=True)
    options = ["--compile-bytecode", "--no-build", "--python", str(python)]
    subprocess.run([*uv, "pip", "install", *options, f"deepeval=={VERSION}"], check=True)


def run(cache: Path, project: Project, url: str, client: str) -> Usage:
    """Its cases and prompt are the project's. `client` is aiohttp or openai."""
    (project.folder / "cases.json").write_text(json.dumps(suite(project.cases)))
    command = [str(_python(cache)), "-I", str(Path(__file__).with_name("deepeval_suite.py"))]
    return timed([*command, client, url, str(IN_FLIGHT)], project.folder, DEEPEVAL_TELEMETRY_OPT_OUT="1")


def _python(cache: Path) -> Path:
    return cache.absolute() / f"deepeval-{VERSION}" / "bin" / "python"
