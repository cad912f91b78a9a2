"""Locating the config file."""

from harness.cli_harness import invoke_cli


def test_config_sources_have_documented_precedence(harness, tmp_path, monkeypatch):
    def get_rotation_name(*arguments):
        return invoke_cli("--now", "2026-01-05", *arguments, "schedule", "--format", "json").json["rotation"]

    config_text = harness.config.read_text()
    harness.config.unlink()
    assert "hanoi-rotation init" in invoke_cli("today").err
    monkeypatch.setattr("typer.get_app_dir", lambda app_name: str(tmp_path / app_name))
    for path in ("hanoi-rotation/config.toml", "config.toml", "env.toml", "option.toml"):
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_text(config_text.replace("office", path))
        if path == "env.toml":
            monkeypatch.setenv("HANOI_ROTATION_CONFIG", path)
        assert get_rotation_name(*["--config", path] * (path == "option.toml")) == path


def test_missing_config_error_names_the_configs_in_the_directory(harness, tmp_path):
    config_text = harness.config.read_text()
    harness.config.unlink()
    for file_name in ("lab.toml", "office.toml", "shop.toml"):
        (tmp_path / file_name).write_text(config_text)
    (tmp_path / "pyproject.toml").write_text('[project]\nname = "other"\n')
    (tmp_path / "binary.toml").write_bytes(b"\xff")
    result = invoke_cli("today")
    assert result.code == 2 and "init" not in result.err
    assert "This directory has lab.toml, office.toml and shop.toml. Name one with --config" in result.err
