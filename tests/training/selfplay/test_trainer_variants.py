"""One agent that trains under several rules, or starts from an agent for another table."""

import pytest
from stable_baselines3.common.callbacks import CallbackList
from tiny_runs import TINY, train_tiny

from cabriola.agents import load_agent
from cabriola.agents.networks.model import Model
from cabriola.envs import load_game
from cabriola.training.config.loading import load_config
from cabriola.training.selfplay.trainer import Trainer

ANIMOUV = {"game": "animouv", "network": {"features": "v1", "hidden": [4]}}


def test_rollouts_take_the_rules_in_turn(monkeypatch):
    seen, list_moves = [], Model.list_moves

    def noting(model, *arguments):
        seen[-1].add((model.game, trainer.learner.get_env().game))
        return list_moves(model, *arguments)

    trainer = Trainer(load_config(TINY, ANIMOUV | {"variants": [{"lock_last_moved": "yes"}, {}]})[0])
    monkeypatch.setattr(Model, "list_moves", noting)
    callback = trainer.learner.attach(CallbackList([]))
    for _ in range(5):
        seen.append(set())
        trainer.iterate(callback)
    games = [load_game("animouv", lock_last_moved=turn % 3 == 1) for turn in range(5)]
    assert seen == [{(game, game)} for game in games]
    for collector in trainer.collectors:
        assert {agent.game for agent in collector.lineup.agents} == {collector.batch.game}
        assert collector.lineup.agents[0].model.game == collector.batch.game
    assert trainer.agent_network.game == load_game("animouv")


@pytest.mark.parametrize(
    ("variant", "message"),
    [
        ({"players": 3}, "variants: a variant cannot change players"),
        ({"observation": "basic"}, "variants: a variant cannot change observation"),
        ({"lock": True}, "variants: unknown animouv option 'lock'"),
        ({"stall_limit": 0}, "variants: stall_limit must"),
    ],
)
def test_a_variant_that_cannot_work_is_refused(variant, message):
    with pytest.raises(ValueError, match=message):
        load_config(TINY, ANIMOUV | {"variants": [variant]})


def test_only_features_that_fit_any_table_carry_over_to_another(tmp_path):
    changes = {"network": {"features": "v1", "hidden": [4, 4]}, "total_steps": 1}
    two = train_tiny(tmp_path / "two", changes)
    five = train_tiny(tmp_path / "five", changes | {"players": 5, "init_from": str(two)})
    assert load_agent(five, load_game("goat_n_goat", players=3)).model.spec["hidden"] == [4, 4]
    with pytest.raises(ValueError, match="is for players=2, not 3"):
        load_agent(
            train_tiny(tmp_path / "v0", changes | {"network": {"features": "v0"}}),
            load_game("goat_n_goat", players=3),
        )


def test_an_opponent_that_cannot_play_a_variant_is_refused(tmp_path):
    changes = {"variants": [{"lock_last_moved": True}], "opponents": [load_agent("greedy", "animouv")]}
    with pytest.raises(ValueError, match="opponents: the agent greedy was loaded for"):
        train_tiny(tmp_path, ANIMOUV | changes)
