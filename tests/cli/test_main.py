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
