import copy
import pickle
import re

import gymnasium
import pytest
from gymnasium.utils.env_checker import check_env
from reference.playing import mid_game

from agents.gym.test_env import env_id
from cabriola.agents import TextAgent
from cabriola.agents.sb3 import LearnerVecEnv
from cabriola.envs import aec_env, load_game
from cabriola.envs.text import ReplyError, prompt
from cabriola.training import evaluate, tournament


def first_listed(text):
    moves = text.partition("## Your legal moves")[2]
    return (
        "I choose "
        + re.search(r"[a-h]\d-[a-h]\d|(?:play|take|discard|claim)(?: [RGB]\d)+|\bpass\b", moves)[0]
    )


def mute(text):
    return "Hmm."


def needs_a_reminder(text):
    return first_listed(text) if "names no move" in text else "Hmm."


def test_a_match_reports_replies_beside_the_win_share(tmp_path):
    agents = [TextAgent(needs_a_reminder), TextAgent(mute, retries=1), "random"]
    result = evaluate("goat_n_goat", agents, 3)
    reminded, silent, scripted = (agent.replies for agent in result.agents)
    assert reminded.moves and (reminded.random_moves, reminded.replies) == (0, 2 * reminded.moves)
    assert silent.moves and (silent.random_moves, silent.replies) == (silent.moves, 2 * silent.moves)
    assert scripted is None and result.to_dict()["agents"][1]["replies"]["random_moves"] == silent.moves
    assert re.search(
        r"random moves +readable replies\n.*?needs_a_reminder.* 0\.0% +50\.0%", str(result), re.DOTALL
    )
    assert evaluate("goat_n_goat", agents, 3) == result
    assert "random moves" not in str(evaluate("goat_n_goat", ["random", "random"], 2))
    result.save(tmp_path)
    assert "random_moves" in (tmp_path / "agents.csv").read_text()


def test_one_object_in_two_seats_is_counted_for_each():
    agent = TextAgent(mute, retries=0)
    counts = [each.replies.moves for each in evaluate("goat_n_goat", [agent, agent], 2).agents]
    assert all(counts) and sum(counts) == agent.counts.moves


def test_a_tournament_adds_up_the_replies():
    agent = TextAgent(mute, retries=0)
    result = tournament("goat_n_goat", ["random", agent, "greedy"], 2, workers=1)
    assert [each.replies for each in result.agents] == [None, agent.counts, None]
    assert "random moves" in str(result) and "100.0%" in str(result)


def test_a_batch_function_is_asked_again_only_where_it_must(name):
    sizes = []

    def reply_batch(prompts):
        sizes.append(len(prompts))
        return ["Hmm." if len(prompts) == 4 and not row else first_listed(p) for row, p in enumerate(prompts)]

    envs = gymnasium.make_vec(env_id(name), 4, opponent=TextAgent(reply_batch=reply_batch), seat=1)
    envs.reset(seed=0)
    assert sizes[:2] == [4, 1]


def test_a_wrong_function_is_refused():
    state = mid_game(load_game("goat_n_goat"))
    for arguments in ({}, {"reply": "text"}, {"reply": mute, "reply_batch": mute}):
        with pytest.raises(ValueError, match="takes one function"):
            TextAgent(**arguments)
    with pytest.raises(ValueError, match="must reply with text, not None"):
        TextAgent(lambda text: None).act(state)
    with pytest.raises(ValueError, match="a list of 1 replies"):
        TextAgent(reply_batch=mute).act(state)


def test_pettingzoo_gives_prompts_and_takes_replies(name):
    texts, plain = (
        aec_env(name, encoding=each, reward="score", illegal="raise") for each in ("text", "actions")
    )
    texts.reset(seed=2)
    plain.reset(seed=2)
    with pytest.raises(ReplyError, match="names no move"):
        texts.step("Hmm.")
    for agent in texts.agent_iter(40):
        seen, reward, *_ = texts.last()
        assert seen == prompt(plain.game_state) and reward == plain.last()[1]
        assert seen in texts.observation_space(agent) and "象?" in texts.action_space(agent)
        texts.step(first_listed(seen))
        plain.step(TextAgent(first_listed).act(plain.game_state))
    assert isinstance(texts.action_space(agent), gymnasium.spaces.Text)
    forfeiting = aec_env(name, encoding="text")
    forfeiting.reset()
    with pytest.warns(UserWarning, match="forfeits"):
        forfeiting.step("Hmm.")
    assert forfeiting.rewards["player_0"] == -1 and "names no move" in forfeiting.infos["player_0"]["reason"]


@pytest.mark.filterwarnings("error", "ignore:The learner forfeits", "ignore::DeprecationWarning")
def test_gymnasium_gives_prompts_and_takes_replies(name):
    env = gymnasium.make(env_id(name), encoding="text", opponent="greedy")
    check_env(env, skip_render_check=True)
    seen, info = env.reset(seed=0)
    assert seen == prompt(env.game_state, info["seat"])
    twin = pickle.loads(pickle.dumps(env))
    seen, _, _, _, info = env.step(reply := first_listed(seen))
    assert twin.step(reply)[0] == seen and info["reason"] == ""
    (strict := copy.copy(env)).illegal = "raise"
    with pytest.raises(ReplyError, match="names no move"):
        strict.step("Hmm.")
    _, reward, terminated, _, info = env.step("Hmm.")
    assert (reward, terminated, info["forfeit"]) == (-1, True, True) and "names no move" in info["reason"]


@pytest.mark.filterwarnings("ignore:The learner forfeits")
@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_a_vector_takes_a_reply_for_each_game(mode):
    envs = gymnasium.make_vec(env_id("goat_n_goat"), 2, encoding="text", autoreset_mode=mode)
    seen, _ = envs.reset(seed=0)
    seen, _, terminated, _, info = envs.step([first_listed(seen[0]), "Hmm."])
    assert seen in envs.observation_space and terminated.tolist() == [False, True]
    assert [bool(reason) for reason in info.get("final_info", info)["reason"]] == [False, True]
    with pytest.raises(ValueError, match="2 replies"):
        envs.step("ab")
    with pytest.raises(ValueError, match="encoding must be one of 'actions', 'choices', not"):
        LearnerVecEnv("goat_n_goat", 2, encoding="text")
