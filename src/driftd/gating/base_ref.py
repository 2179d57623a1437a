"""A gate whose old arm comes from git. It reads and writes no database of the project's."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from pydantic import SecretStr

from driftd.config.loading import MAX_CONFIG_BYTES, parse_config
from driftd.config.models import Config
from driftd.errors import UserError
from driftd.formats.files import decode, shown
from driftd.gating.arms import Basis
from driftd.gating.running import Gates, Occasion, run_gate
from driftd.history.git import Commit
from driftd.monitoring.runtime import Runtime
from driftd.pins.pin import Pin
from driftd.pins.working import read_working
from driftd.project.validation import check_connections
from driftd.text import excerpt


def gate_against_commit(config: Config, ref: str, names: Sequence[str], occasion: Occasion) -> Gates:
    """Gates those of the named monitors (default: all) that differ from the commit's."""
    commit, label = Commit(config.path.parent, ref), excerpt(ref, 100)
    candidates = {
        name: read_working(config, name, prompt=occasion.prompt, model=occasion.model).pin
        for name in names or config.monitors
    }
    try:
        base, pins = _read_commit(commit, config, list(candidates))
    except UserError as error:
        raise UserError(*(f"in {label}: {problem}" for problem in error.problems)) from None
    gates = Gates()
    for name, candidate in candidates.items():
        if name not in pins:
            gates.skipped[name] = f"{label} has no such monitor, so there is nothing to compare it with"
        elif pins[name].digest() == candidate.digest():
            gates.skipped[name] = f"it is the same as in {label}"
    if not names:
        removed = (name for name in base.monitors if name not in config.monitors)
        gates.skipped |= dict.fromkeys(removed, f"it is in {label}, and this change removes it")
    changed = [name for name in candidates if name not in gates.skipped]
    if changed:
        check_connections(config, changed)
        with tempfile.TemporaryDirectory(prefix="driftd-gate-") as folder:
            config = _for_gating(config, base, changed, Path(folder))
            with Runtime(config) as runtime:
                for name in changed:
                    basis = Basis(pins[name], label)
                    gates.results.append(run_gate(runtime, config, name, basis, candidates[name], occasion))
    return gates


def _read_commit(commit: Commit, config: Config, names: Sequence[str]) -> tuple[Config, dict[str, Pin]]:
    if not commit.has(config.path):
        return config.model_copy(update={"monitors": {}}), {}
    base = parse_config(decode(commit.read(config.path, MAX_CONFIG_BYTES), shown(config.path)), config.path)
    return base, {name: read_working(base, name, read=commit.read).pin for name in names if name in base.monitors}


def _for_gating(config: Config, base: Config, names: Sequence[str], scratch: Path) -> Config:
    """The rules come from the commit, as the cases do, so that a change cannot loosen its own gate."""
    monitors = {
        name: config.monitors[name].model_copy(
            update={rule: getattr(base.monitors[name], rule) for rule in ("gate", "confirm", "score_drop")}
        )
        for name in names
    }
    database_url = SecretStr(f"sqlite:///{quote(str(scratch / 'gate.db'))}")
    return config.model_copy(update={"monitors": monitors, "database_url": database_url})
