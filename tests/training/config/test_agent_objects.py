"""`Agent` objects as the opponents of a run."""

import csv
import json
from pathlib import Path
from unittest import mock

import pytest

from cabriola.agents import Agent, load_agent, register_agent
from cabriola.agents.registry import USER_AGENTS
from cabriola.training import exploit, train

pytestmark = pytest.mark.usefixtures("in_empty_folder")


class Lowest(Agent):
    calls = 0

    def act_batch(self, batch, games=None):
        self.calls += 1
        return batch.current.action_mask[games].argmax(axis=1)


def stored_config(folder):
    return json.loads(Path(folder, "run.json").read_text())["config"]


def test_each_object_plays_under_a_name_of_its_own(tiny):
    first, second, impostor, examiner = (Lowest() for _ in range(4))
    impostor.name, examiner.name = "random", "my examiner"
    config = tiny | {"total_steps": 512, "opponents": {first: 1, second: 2, impostor: 3, "random": 4}}
    train(config, "run", overrides={"evaluation": {"opponents": [examiner, first]}})
    assert all(agent.calls for agent in (first, second, impostor, examiner))
    assert stored_config("run")["opponents"] == {"Lowest": 1, "Lowest-2": 2, "random-2": 3, "random": 4}
    with Path("run/progress.csv").open() as file:
        assert {"eval/win_share/my_examiner", "eval/win_share/Lowest"} <= set(next(csv.reader(file)))
    assert second.name == "Lowest"
    with pytest.raises(ValueError, match="unknown agent"):
        load_agent("Lowest", tiny["game"])


def test_a_resume_needs_the_object_again_and_an_object_trains_as_its_name_does(tiny):
    config = tiny | {"total_steps": 256}
    by_object = train(config, "run", overrides={"opponents": [Lowest(), "self"]}).read_bytes()
    longer = {"total_steps": 512}
    with pytest.raises(ValueError, match=r"unknown agent 'Lowest'.*give `train` that object again"):
        train("run/config.yaml", overrides=longer, resume=True)
    again = Lowest()
    train("run/config.yaml", overrides=longer | {"opponents": [again, "self"]}, resume=True)
    assert again.calls
    with mock.patch.dict(USER_AGENTS):
        register_agent("Lowest", Lowest)
        assert train(config | {"opponents": ["Lowest", "self"]}, "named").read_bytes() == by_object


def test_an_object_for_another_game_is_refused(tiny):
    with pytest.raises(ValueError, match="opponents: the agent greedy was loaded for animouv"):
        train(tiny | {"opponents": load_agent("greedy", "animouv")}, "run")
    assert not Path("run").exists()


def test_an_exploit_folder_that_stores_its_object_as_random_resumes(tiny):
    """The first release wrote such folders."""
    arguments = {"config": tiny, "steps": 256, "games": 2, "out": "x", "resume": True}
    whole = exploit(Lowest(), **arguments)
    assert stored_config("x/scratch")["opponents"] == {"Lowest": 1}
    manifest = Path("x/scratch/run.json")
    manifest.write_text(manifest.read_text().replace('"Lowest"', '"random"'))
    whole.responses[0].checkpoint.unlink()
    assert exploit(Lowest(), **arguments) == whole
    assert stored_config("x/scratch")["opponents"] == {"Lowest": 1}


def test_a_resume_refuses_a_network_object_whose_weights_have_changed(tiny):
    opponent = load_agent("ppo-v0", tiny["game"])
    config = tiny | {"total_steps": 256, "opponents": [opponent]}
    train(config, "run")
    train(config | {"total_steps": 512}, "run", resume=True)
    next(opponent.network.parameters()).data += 1
    with pytest.raises(ValueError, match="the object ppo-v0 plays differently"):
        train(config | {"total_steps": 768}, "run", resume=True)
