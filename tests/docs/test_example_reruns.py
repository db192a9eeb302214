import runpy
import sys

import pytest
from snippets import EXAMPLES


def test_the_own_loop_refuses_a_taken_name_before_it_trains(tmp_path, monkeypatch, capsys):
    (path := tmp_path / "mine.safetensors").write_text("earlier")
    monkeypatch.setattr(sys, "argv", ["own_loop_ppo.py", "goat_n_goat", str(path)])
    monkeypatch.setattr("cabriola.envs.BatchEnv", lambda *_, **__: pytest.fail("it began to train"))
    with pytest.raises(SystemExit, match="2"):
        runpy.run_path(str(EXAMPLES / "own_loop_ppo.py"), run_name="__main__")
    assert "choose another name" in capsys.readouterr().err and path.read_text() == "earlier"
