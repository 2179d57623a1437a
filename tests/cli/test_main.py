import os
import subprocess
import sys

from driftd.monitoring import actions


def test_help_starts_with_setting_up(project):
    text = project.cli("--help").stdout
    assert text.index(" init ") < text.index(" serve ") < text.index(" gate ") < text.index(" backup ")


def test_the_config_may_be_named_before_or_after_the_command(project):
    (project.folder / "driftd.yaml").rename(project.folder / "other.yaml")
    assert project.cli("status").code == 2
    assert project.cli("--config", "other.yaml", "status").code == project.cli("status", "-c", "other.yaml").code == 0


def test_a_crash_does_not_read_as_a_regression(project, monkeypatch):
    monkeypatch.setattr(actions, "run_now", lambda *_, **__: 1 / 0)
    assert "ZeroDivisionError" in project.json("run", "support", code=3)["errors"][0]


def test_a_terminal_that_cannot_show_an_answer_still_gets_the_verdict(project, provider):
    project.json("baseline", "support")
    provider.answer = lambda text, _: "我不知道" if text == "q0" else provider.usual(text)
    command, environment = (
        [sys.executable, "-m", "driftd", "run", "support"],
        {**os.environ, "PYTHONIOENCODING": "ascii"},
    )
    done = subprocess.run(command, cwd=project.folder, env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stderr, "regression" in done.stdout) == (1, "", True)
