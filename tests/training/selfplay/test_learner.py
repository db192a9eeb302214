"""The loss, the field's methods, and the learner as a Stable-Baselines3 algorithm."""

import copy
import random

import numpy as np
import pytest
import torch
from own_games.registering import with_tricks  # noqa: F401
from reference.playing import mid_game
from safetensors.torch import load_file
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.buffers import MaskableRolloutBufferSamples
from stable_baselines3.common.callbacks import CheckpointCallback
from stable_baselines3.common.logger import KVWriter, Logger
from tiny_runs import METHODS, TINY, AtRollout, rows, train_tiny

from cabriola.agents import load_agent
from cabriola.agents.networks.checkpoint import checkpoint_header
from cabriola.agents.sb3 import LearnerVecEnv, LegalMovePolicy, SB3Agent
from cabriola.envs import BatchEnv, load_game
from cabriola.envs.definition import GameDefinition
from cabriola.training.config import learners
from cabriola.training.config.loading import load_config
from cabriola.training.selfplay import Learner, algorithm, gradients
from cabriola.training.selfplay.gradients import CompiledDescent, TorchDescent
from cabriola.training.selfplay.schedules import Schedule
from cabriola.training.selfplay.trainer import Trainer
from cabriola.training.selfplay.workers import Workers


def collected(overrides, steps=None):
    trainer = Trainer(load_config(TINY, overrides)[0])
    policy, rng = trainer.learner.network.for_play(), np.random.default_rng(0)
    return trainer, trainer.collector.collect(policy, rng, steps or (lambda *_: None))


def in_torch(learner):
    return TorchDescent(learner.network, learner.policy.optimizer, Workers(), bfloat16=False)


@pytest.mark.parametrize("compiled", [True, False])
@pytest.mark.parametrize("target_kl", [None, 1e-5])
def test_the_update_is_sb3_contribs_when_the_extras_are_off(target_kl, compiled, monkeypatch):
    if not compiled:
        monkeypatch.setattr(CompiledDescent, "suits", lambda *_: False)
    changes = {"ppo.n_epochs": 3, "ppo.batch_size": 40, "ppo.clip_range": 0.02, "ppo.target_kl": target_kl}
    trainer, rollout = collected(changes | {"version": 1, "ppo.learning_rate": 0.02})
    learner, game, rng = trainer.learner, load_game("goat_n_goat"), np.random.default_rng(1)
    settings = {key: getattr(learner, key) for key in ("n_epochs", "ent_coef", "clip_range", "target_kl")}
    policy = {"game": game, "network": TINY["network"]}
    stock = MaskablePPO(LegalMovePolicy, LearnerVecEnv(game, 1), 0.02, policy_kwargs=policy, **settings)
    stock.policy.load_state_dict(learner.policy.state_dict())
    stock.set_logger(Logger(None, []))

    masks = np.zeros((len(rollout), game.num_distinct_actions()), np.int8)
    masks[rollout.moves.owner, rollout.moves.action] = 1
    advantages = rollout.advantages(learner.gamma, learner.gae_lambda)
    played = rollout.moves.action[rollout.chosen], rollout.value, rollout.log_probabilities[rollout.chosen]
    columns = rollout.moves.position, *played, advantages, advantages + rollout.value, masks
    stock.rollout_buffer.values, stock.rollout_buffer.returns = (columns[i][rollout.known] for i in (2, 5))
    same_rng = copy.deepcopy(rng)
    stock.rollout_buffer.get = lambda size: (
        MaskableRolloutBufferSamples(*(torch.tensor(column[some]) for column in columns))
        for some in np.array_split(rollout.shuffled(same_rng), 4)
    )
    stock.train()

    metrics = learner.learn_from(rollout, rng, 4) | {"n_updates": learner.n_updates}
    assert {f"train/{key}": value for key, value in metrics.items()} == pytest.approx(
        dict(stock.logger.name_to_value), abs=1e-4
    )
    assert isinstance(learner._descent, CompiledDescent) == compiled
    assert metrics["n_updates"] == 1 if target_kl else metrics["clip_fraction"] > 0.05
    torch.testing.assert_close(learner.policy.state_dict(), stock.policy.state_dict(), atol=1e-4, rtol=0)


def test_the_kernels_take_the_steps_that_torch_takes_with_every_method_on(monkeypatch):
    monkeypatch.setattr(gradients, "_LARGEST_PART", 30)
    states = []
    for compiled in (True, False):
        monkeypatch.setattr(CompiledDescent, "suits", lambda *_, answer=compiled: answer)
        network = {"name": "recurrent", "hidden": [8, 8]}
        trainer, rollout = collected({"version": 1, "network": network, "ppo": METHODS})
        for seed in range(2):  # The second update starts from the moments that the first handed back.
            trainer.learner.learn_from(rollout, np.random.default_rng(seed), 2)
        states.append(trainer.learner.state_dict())
    torch.testing.assert_close(*states, atol=2e-4, rtol=1e-3)


@pytest.mark.parametrize(("dropped", "minibatches"), [(0, 4), (0.5, 2), (0.75, 1), (0.99, 1)])
def test_the_filter_keeps_the_advantages_farthest_from_zero(dropped, minibatches, monkeypatch):
    trainer, rollout = collected({"ppo.advantage_filter": dropped})
    learner, seen = trainer.learner, []
    evaluate = learner.evaluate
    monkeypatch.setattr(learner, "evaluate", lambda batch: seen.append(batch.rows) or evaluate(batch))
    learner.learn_from(rollout, np.random.default_rng(0), 4)
    sizes, known = abs(rollout.advantages(learner.gamma, learner.gae_lambda)), np.flatnonzero(rollout.known)
    kept = np.concatenate(seen)
    assert (len(seen), len(set(kept))) == (minibatches, max(round(len(known) * (1 - dropped)), 2))
    assert sizes[kept].min() >= sizes[np.setdiff1d(known, kept)].max(initial=0)


def test_the_filter_is_refused_for_a_network_with_memory(tmp_path):
    with pytest.raises(ValueError, match="advantage_filter: must be 0 for a network with memory"):
        train_tiny(tmp_path, {"network": "recurrent", "ppo.advantage_filter": 0.5})


@pytest.mark.parametrize("network", ["move_scorer", "recurrent"])
def test_the_weights_do_not_depend_on_the_threads(name, network, tmp_path):
    large = {"ppo.num_envs": 320, "ppo.n_steps": 8, "ppo.batch_size": 1100, "total_steps": 3000}
    changes = {"game": name, "network": network, "opponents": ["self", "ppo"], "evaluation.opponents": []}
    one, three = (
        load_file(train_tiny(tmp_path / str(threads), large | changes | {"threads": threads}))
        for threads in (1, 3)
    )
    torch.testing.assert_close(one, three, atol=0, rtol=0)


@pytest.mark.parametrize(("optimizer", "name"), [("adam", "exp_avg"), ("soap", "mean")])
def test_a_dead_units_moments_do_not_stay_subnormal(optimizer, name):
    trainer, rollout = collected({"ppo.optimizer": optimizer})
    learner = trainer.learner
    learner.learn_from(rollout, np.random.default_rng(0), 2)
    moments = [tensor for key, tensor in learner.state_dict().items() if key.endswith(name)]
    for moment in moments:
        moment.fill_(1e-40)
    learner.learn_from(rollout, np.random.default_rng(1), 2)
    sizes = torch.cat([moment.flatten() for moment in moments]).abs()
    assert sizes[sizes > 0].min() >= torch.finfo().tiny
    assert (sizes == 0).any()  # Some weights had no gradient.


def test_a_layer_that_a_callback_freezes_stays_as_it_is():
    trainer, rollout = collected({})
    network, before = trainer.learner.network, copy.deepcopy(trainer.learner.network.state_dict())
    network.module.value.requires_grad_(False)
    trainer.learner.learn_from(rollout, np.random.default_rng(0), 2)
    same = [name for name, weights in network.state_dict().items() if weights.equal(before[name])]
    assert same == ["module.value.weight", "module.value.bias"]


def test_a_rollout_holds_each_seats_decisions_memory_and_hidden_cards():
    changes = {"game": "animouv", "players": 3, "options.stall_limit": 7, "opponents": "self"}
    trainer = Trainer(load_config(TINY, changes | {"network": "recurrent", "ppo": METHODS})[0])
    batch, policy, states = trainer.collector.batch, trainer.learner.network.for_play(), []
    states += map(batch.state, range(6))
    rollout = trainer.collector.collect(
        policy, np.random.default_rng(0), lambda *_: states.extend(map(batch.state, range(6)))
    )
    agent = load_agent("ppo", batch.game)
    agent.model = policy
    assert rollout.done.sum() > 10
    for row, state in enumerate(states[: len(rollout)]):
        seat, cards = state.current_player(), state.record["card"][0]
        assert (rollout.game[row], rollout.seat[row]) == (row % 6, seat)
        assert rollout.hidden_cards[row].argmax(axis=1).tolist() == [cards[(seat + k) % 3] for k in (1, 2)]
        assert rollout.episode_start[row] == (sum(event >= 0 for event in state.events) < 3)
        assert rollout.value[row] == pytest.approx(agent.value(state), abs=1e-5)

    # The update runs the memory along each seat's decisions, and finds the policy that played.
    trainer.learner._rng, trainer.learner._minibatch_count = np.random.default_rng(0), 3
    for minibatch in trainer.learner.minibatches(rollout, rollout.value, rollout.value):
        outputs = in_torch(trainer.learner).outputs(minibatch)
        assert minibatch.follows.mean() > 0.4
        torch.testing.assert_close(outputs.values, minibatch.old_values, atol=1e-4, rtol=0)


def test_hidden_cards_are_the_secret_outcomes():
    batch = BatchEnv(load_game("animouv", players=3), 4)
    batch.reset()
    assert (
        batch.game.hidden_cards(batch.records).tolist()
        == GameDefinition.hidden_cards(batch.game, batch.records).tolist()
    )
    batch = BatchEnv("goat_n_goat", 4)
    batch.reset()
    assert (
        batch.game.hidden_cards(batch.records).tolist()
        == GameDefinition.hidden_cards(batch.game, batch.records).tolist()
    )


@pytest.mark.parametrize(
    ("shape", "halfway"), [("linear", 0.505), ("cosine", 0.505), ("exponential", 0.1), ("power", 1 / 50.5)]
)
def test_schedules_run_from_start_to_end(shape, halfway):
    schedule = Schedule(1, 0.01, shape)
    assert [schedule(remaining) for remaining in (1, 0.5, 0, -0.1)] == pytest.approx([1, halfway, 0.01, 0.01])
    assert (schedule(0.75) > 0.8) == (shape == "cosine")


@pytest.mark.parametrize(
    ("ppo", "message"),
    [
        ({"ent_coef_schedule": "cosine"}, "ppo.ent_coef_schedule: needs final_ent_coef"),
        ({"learning_rate_schedule": "power", "final_learning_rate": 0}, "power never reaches 0"),
        ({"kl_coef": -1}, "ppo.kl_coef"),
    ],
)
def test_a_method_that_cannot_work_is_refused(ppo, message):
    with pytest.raises(ValueError, match=message):
        load_config(TINY, {"ppo": ppo})


def test_the_run_follows_its_schedules(tmp_path):
    train_tiny(tmp_path, {"version": 1, "ppo": METHODS})
    logged = rows(tmp_path)
    remaining = [
        1 - int(steps) / 1200 for steps in [0, *(row["time/total_timesteps"] for row in logged[:-1])]
    ]
    for key, schedule in {
        "ent_coef": (0.01, 0.001, "power"),
        "learning_rate": (2e-3, 1e-4, "cosine"),
    }.items():
        assert [float(row[f"train/{key}"]) for row in logged] == pytest.approx(
            [*map(Schedule(*schedule), remaining)]
        )


def test_the_kl_term_is_the_reverse_kl_and_holds_the_policy_back():
    moved = {}
    for weight in (1e-9, 30):
        trainer, rollout = collected({"ppo.kl_coef": weight, "ppo.learning_rate": 0.01, "ppo.n_epochs": 8})
        learner = trainer.learner
        learner.learn_from(rollout, np.random.default_rng(0), 1)
        batch = next(learner.minibatches(rollout, rollout.value, rollout.value))
        outputs = in_torch(learner).outputs(batch)
        moved[weight] = learner.loss(batch, outputs)[1]["kl_loss"].item()
        kl = torch.nn.functional.kl_div(
            batch.old_log_probabilities, outputs.log_probabilities, reduction="sum", log_target=True
        )
        assert moved[weight] == pytest.approx(kl.item() / len(batch.rows), abs=1e-6)
    assert moved[30] < moved[1e-9] / 3


def test_the_saved_agent_is_the_running_average(tmp_path):
    class Recorder(AtRollout):
        def _on_rollout_start(self):
            history.append(
                (self.model.num_timesteps, self.model.network.module.value.weight.detach().clone())
            )

        _on_training_end = _on_rollout_start

    history = []
    final = train_tiny(tmp_path, {"ppo.average_steps": 500}, callback=Recorder(0, None))
    before, average = history[0]
    for steps, weights in history[1:]:
        average, before = average + (steps - before) / min(steps, 500) * (weights - average), steps
    torch.testing.assert_close(load_file(final)["module.value.weight"], average)
    assert (average - weights).abs().max() > 1e-4


@pytest.mark.parametrize("network", ["move_scorer", "recurrent"])
def test_no_checkpoint_holds_or_reads_what_saw_the_hidden_cards(network, tmp_path):
    spec = {"name": network, "hidden": [4]}
    changes = {"version": 1, "game": "animouv", "network": spec, "ppo": METHODS}
    final = train_tiny(tmp_path / "methods", changes)
    state = mid_game(load_game("animouv"))
    agent = load_agent(final, state.game)
    deals = [state.resample_from_infostate(state.current_player(), random.Random(n).random) for n in range(4)]
    assert len({tuple(deal.history()) for deal in deals}) > 1
    for deal in deals:
        assert agent.value(deal) == agent.value(state)
        assert agent.action_probabilities(deal) == agent.action_probabilities(state)

    changes = {"game": "animouv", "init_from": final, "network": None, "total_steps": 1}
    plain = train_tiny(tmp_path / "plain", changes)
    assert load_file(plain).keys() == load_file(final).keys()
    assert checkpoint_header(plain)["network"] == spec


@pytest.mark.slow
def test_the_critic_and_the_head_learn_from_the_hidden_cards(tmp_path):
    changes = {"game": "tricks", "opponents": "self", "total_steps": 40_000, "evaluation.opponents": []}
    changes |= {"network": {"name": "mlp", "hidden": [64]}, "reward": "outcome", "checkpoint_every": 10**6}
    ppo = {"num_envs": 128, "n_steps": 20, "learning_rate": 1e-2, "gae_lambda": 1}
    train_tiny(tmp_path, changes | {"ppo": ppo | {"privileged_critic": True, "hidden_cards_coef": 1}})
    first, *_, last = ({key: float(value or 0) for key, value in row.items()} for row in rows(tmp_path))
    assert last["train/critic_loss"] < 0.8 * last["train/value_loss"]
    assert last["train/hidden_cards_loss"] < first["train/hidden_cards_loss"] - 0.05


def test_init_from_needs_the_configs_observation(unbroken, tmp_path):
    with pytest.raises(ValueError, match=r"init_from: .* is for observation='full'; set options.observation"):
        train_tiny(tmp_path, {"init_from": unbroken, "options.observation": "basic"})


def test_bfloat16_stays_out_of_callbacks(tmp_path):
    class Probe(AtRollout):
        def _on_step(self):
            dtypes.add((torch.ones(2, 2) @ torch.ones(2, 2)).dtype)
            return True

        _on_rollout_start = _on_rollout_end = _on_step

    dtypes, inside = set(), set()
    hook = AtRollout(
        0,
        lambda model: model.network.module.logits.register_forward_hook(
            lambda *given: inside.add(given[2].dtype)
        ),
    )
    train_tiny(tmp_path, {"precision": "bfloat16", "total_steps": 1}, callback=[Probe(0, None), hook])
    assert dtypes == {torch.float32}
    assert torch.bfloat16 in inside


def test_a_zip_from_a_callback_plays_and_learns_on(tmp_path):
    saver = CheckpointCallback(50, tmp_path / "zips")
    train_tiny(tmp_path / "run", {"ppo": METHODS, "total_steps": 400}, callback=saver)
    game = load_game("goat_n_goat")
    model = MaskablePPO.load(min((tmp_path / "zips").iterdir()), LearnerVecEnv(game, 4))
    state, before = mid_game(game), copy.deepcopy(model.policy.state_dict())
    assert SB3Agent(model, game).act(state) in state.legal_actions()
    model.learn(300)
    assert not any(tensor.equal(before[name]) for name, tensor in model.policy.state_dict().items())
    with pytest.raises(ValueError, match=r"learns through train\(\)"):
        saver.model.learn(1)


def test_a_change_to_sb3s_private_counters_is_refused(monkeypatch):
    monkeypatch.setattr(algorithm, "_PRIVATE_COUNTERS", (*algorithm._PRIVATE_COUNTERS, "_renamed"))
    with pytest.raises(ImportError, match="has no _renamed"):
        Trainer(load_config(TINY)[0])


def test_a_users_logger_gets_every_row(tmp_path):
    class Mine(KVWriter):
        def write(self, key_values, key_excluded, step=0):
            seen.append((str(step), str(key_values["train/loss"])))

    seen = []
    train_tiny(tmp_path, log_outputs=[Mine()])
    assert seen == [(row["time/total_timesteps"], row["train/loss"]) for row in rows(tmp_path)]
    with pytest.raises(ValueError, match="log_outputs"):
        train_tiny(tmp_path / "refused", log_outputs=[print])


@pytest.mark.parametrize(
    ("term", "metric"),
    [("policy_term", "policy_gradient_loss"), ("value_term", "value_loss"), ("entropy_term", "entropy_loss")],
)
def test_a_learner_replaces_one_term_and_keeps_the_rest(term, metric, monkeypatch):
    own = type("Own", (Learner,), {term: lambda self, batch, outputs: 0 * outputs.values.sum() + 7})
    monkeypatch.setitem(learners.USER_LEARNERS, "own", own)
    found = {}
    for name, changes in {"stock": {}, "own": {"learner": "own"}}.items():
        trainer, rollout = collected({"ppo.n_epochs": 1, "precision": "float32", **changes})
        found[name] = trainer.learner.learn_from(rollout, np.random.default_rng(0), 1)
    weight = {
        "policy_term": 1,
        "value_term": trainer.learner.vf_coef,
        "entropy_term": trainer.learner.ent_coef,
    }[term]
    loss = found["stock"]["loss"] + weight * (7 - found["stock"][metric])
    assert found["own"] == pytest.approx(found["stock"] | {metric: 7, "loss": loss}, abs=1e-4)
