import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from snippets import ROOT

PAGE = (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8")


def words(text):
    """Without the numbers, which a shorter run changes."""
    return re.findall(r"[a-z_/.]{2,}", text)


@pytest.mark.slow
def test_the_commands_print_what_the_tutorial_shows(tmp_path):
    (config,) = re.findall(r"(?s)```yaml\n(.*?)```", PAGE)
    (tmp_path / "mine.yaml").write_text(config.replace("1_000_000", "4000\nevaluation: {games: 4}"))
    steps = re.findall(r"```sh\n(cabriola[^`]*)```\n\n```text\n([^`]*)```", PAGE)
    assert len(steps) == PAGE.count("```sh\ncabriola") == 5
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for commands, shown in steps:
        typed = "play G1\ntake G2\nmoves\nhint\nquit\n"
        printed = subprocess.check_output(
            ["sh", "-ec", commands], input=typed, cwd=tmp_path, env=os.environ | path, text=True
        )
        assert " ".join(words(shown)) in " ".join(words(printed)), printed
        assert "cabriola play" not in commands or "ppo would play" in printed
    assert (tmp_path / "runs/sweep-mine/report.html").is_file()
