import io
import json
import pickle
import zipfile

import pytest
import safetensors.torch
import torch
from hypothesis import example, given
from hypothesis import strategies as st
from reference.playing import mid_game
from reference.variants import LOPSIDED, SMALLEST

from cabriola.agents import load_agent, save_checkpoint
from cabriola.agents.networks.agent import NetworkAgent
from cabriola.agents.networks.checkpoint import MAX_BYTES, checkpoint_header, write_checkpoint
from cabriola.agents.networks.modules import build_network
from cabriola.envs import load_game

GAME = load_game("animouv")
STATE = mid_game(GAME)
KEYS = ["format", "version", "game", "options", "encoding_version", "network", "config", "steps", "seed"]
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(["mlp", "animouv", ""]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["name", "hidden", "players", "game"]), inner, max_size=2)
    ),
    max_leaves=4,
)


@pytest.fixture(scope="module")
def good(tmp_path_factory):
    path = tmp_path_factory.mktemp("checkpoints") / "good.safetensors"
    write_checkpoint(path, build_network(GAME, {"name": "mlp", "hidden": [1]}), {"seed": 0}, 10)
    return path


def beside(good, content):
    path = good.with_name("bad.safetensors")
    path.unlink(missing_ok=True)
    path.write_bytes(content)
    return path


def edited(good, weights=None, **header):
    metadata = {"cabriola": json.dumps(checkpoint_header(good) | header)}
    return safetensors.torch.save(safetensors.torch.load_file(good) | (weights or {}), metadata)


def sb3_zip(good):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name in ("data", "policy.pth", "_stable_baselines3_version"):
            archive.writestr(name, "")
    return content.getvalue()


def torch_save(good):
    content = io.BytesIO()
    torch.save(safetensors.torch.load_file(good), content)
    return content.getvalue()


@pytest.mark.parametrize("name", ["mlp", "move_scorer", "recurrent"])
def test_a_saved_network_plays_the_same_and_saves_the_same(name, tmp_path):
    network, state = build_network(GAME, {"name": name, "hidden": [4]}), mid_game(GAME)
    write_checkpoint(tmp_path / "final.safetensors", network, {"seed": 5}, 10)
    stream = torch.get_rng_state()
    agent = load_agent(tmp_path, GAME)
    assert torch.equal(torch.get_rng_state(), stream)
    assert agent.action_probabilities(state) == NetworkAgent(GAME, network.for_play()).action_probabilities(
        state
    )
    write_checkpoint(tmp_path / "again", agent.network, {"seed": 5}, 10)
    assert (tmp_path / "again").read_bytes() == (tmp_path / "final.safetensors").read_bytes()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda good: b"", "is cut short"),
        (lambda good: good.read_bytes()[:5], "is cut short"),
        (lambda good: good.read_bytes()[:100], "is cut short"),
        (lambda good: good.read_bytes()[:-1], "is cut short"),
        (lambda good: good.read_bytes() + b"more", "is cut short or damaged"),
        (torch_save, "is cut short or damaged"),
        (lambda good: b"version https://git-lfs.github.com/spec/v1\n", "download it again"),
        (lambda good: b"<!doctype html><title>404</title>", "download it again"),
        (lambda good: safetensors.torch.save({"w": torch.ones(1)}), "from another program"),
        (lambda good: edited(good, format="cabriola-resume-state"), "is not a Cabriola checkpoint"),
        (lambda good: edited(good, version=2), "format version 2, from a newer Cabriola"),
        (lambda good: edited(good, encoding_version=99), "encoding version 99 .* upgrade"),
        (lambda good: edited(good, steps="ten"), "damaged metadata: steps"),
        (lambda good: edited(good, config={"notes": "x" * 2**22}), "header past the limit"),
        (lambda good: edited(good, network={"name": "os.getcwd"}), "unknown network"),
        (lambda good: edited(good, network={"name": "mlp", "hidden": [2]}), "do not fit its network"),
        (lambda good: edited(good, network={"name": "mlp", "hidden": [8192] * 16}), "parameters, past the"),
        (lambda good: edited(good, {"module.value.bias": torch.tensor([torch.nan])}), "not finite"),
    ],
)
def test_a_bad_file_is_told_for_what_it_is(good, make, message):
    with pytest.raises(ValueError, match=f"bad.safetensors .*{message}"):
        load_agent(beside(good, make(good)), GAME)


@pytest.mark.parametrize(
    ("name", "make"),
    [("model.zip", sb3_zip), ("model.pt", torch_save), ("model.pkl", lambda good: pickle.dumps([1.0]))],
)
def test_a_pickle_is_refused_with_the_reason(good, tmp_path, name, make):
    (tmp_path / name).write_bytes(make(good))
    with pytest.raises(ValueError, match=f"{name} is not a safetensors file .* never unpickles"):
        load_agent(tmp_path / name, GAME)


def test_a_huge_file_is_refused_unread(good):
    path = beside(good, good.read_bytes())
    with path.open("r+b") as file:
        file.truncate(MAX_BYTES + 1)  # Sparse: it takes no room.
    with pytest.raises(ValueError, match="larger than the limit"):
        load_agent(path, GAME)
    path.unlink()


@pytest.mark.parametrize(
    ("game", "message"),
    [
        (load_game("goat_n_goat"), "is for the game 'animouv', not 'goat_n_goat'"),
        (load_game("animouv", players=3), "is for players=2, not 3"),
        (load_game("animouv", board=SMALLEST), "is for board="),
        (load_game("animouv", cards=LOPSIDED), "another value of the option cards"),
    ],
)
def test_a_checkpoint_for_another_game_says_what_differs(good, game, message):
    with pytest.raises(ValueError, match=message):
        load_agent(good, game)


def test_an_option_that_leaves_the_encoding_alone_may_differ(good):
    state = mid_game(load_game("animouv", stall_limit=50, lock_last_moved=True))
    assert load_agent(good, state.game).act(state) in state.legal_actions()


def plays_or_is_refused(path):
    """Return whether it played."""
    try:
        agent = load_agent(path, GAME)
    except ValueError as error:
        assert str(error).startswith(str(path))
        return False
    policy = agent.action_probabilities(STATE)
    assert list(policy) == STATE.legal_actions()
    assert sum(policy.values()) == pytest.approx(1)
    return True


def test_any_metadata_plays_or_is_refused_by_name(good):
    @given(st.sampled_from(KEYS), VALUES)
    def check(key, value):
        played.add(plays_or_is_refused(beside(good, edited(good, **{key: value}))))

    played = set()
    check()
    assert played == {True, False}


def test_any_damage_to_the_header_plays_or_is_refused_by_name(good):
    @given(st.integers(0, 1000), st.binary(min_size=1, max_size=4))
    @example(good.read_bytes().index(b"100"), b"2")  # The stall limit, which may differ.
    def check(at, junk):
        content = good.read_bytes()
        played.add(plays_or_is_refused(beside(good, content[:at] + junk + content[at + len(junk) :])))

    played = set()
    check()
    assert played == {True, False}


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float64])
def test_weights_of_another_precision_load(good, dtype):
    weights = {name: tensor.to(dtype) for name, tensor in safetensors.torch.load_file(good).items()}
    loaded = load_agent(beside(good, edited(good, weights)), GAME).network.state_dict()
    assert all(loaded[name].equal(tensor.float()) for name, tensor in weights.items())


def test_a_checkpoint_from_before_an_option_takes_its_default(good):
    options = {key: value for key, value in GAME.get_parameters().items() if key != "board"}
    path = beside(good, edited(good, options=options))
    assert plays_or_is_refused(path)
    with pytest.raises(ValueError, match="is for board="):
        load_agent(path, load_game("animouv", board=SMALLEST))


def test_a_loop_saves_its_own_checkpoint_again_and_replaces_others_only_by_force(good, tmp_path):
    network, mine = load_agent(good, GAME).network, tmp_path / "mine.safetensors"
    for steps in (1, 2):
        save_checkpoint(mine, network, GAME, steps=steps)
    assert checkpoint_header(mine)["steps"] == 2
    mine.write_bytes(good.read_bytes())
    with pytest.raises(ValueError, match="holds other work"):
        save_checkpoint(mine, network, GAME, steps=3)
    assert mine.read_bytes() == good.read_bytes()
    save_checkpoint(mine, network, GAME, steps=3, force=True)
    assert checkpoint_header(mine)["steps"] == 3
