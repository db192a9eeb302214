import copy
import importlib.util
import itertools
import pickle

import gymnasium
import numpy as np
import pygame
import pytest
from pettingzoo.test import render_test
from reference.playing import mid_game

from cabriola.envs import aec_env, load_game, parallel_env
from cabriola.envs.animouv.drawing.art import token
from cabriola.envs.animouv.options import DEFAULT_ANIMALS
from cabriola.envs.drawing import svg
from cabriola.envs.drawing.renderer import rasterise, to_rgb
from cabriola.envs.goat_n_goat.drawing import art

NAMES = ["animouv", "goat_n_goat"]


@pytest.fixture(autouse=True)
def no_screen(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")


def in_window():
    return pygame.surfarray.array3d(pygame.display.get_surface()).swapaxes(0, 1)


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_pettingzoos_render_test(name):
    assert aec_env(name).metadata["render_modes"] == ["ansi", "rgb_array", "human"]
    render_test(lambda render_mode: aec_env(name, render_mode=render_mode))


def test_a_window_follows_the_game_unasked_and_closes():
    env = aec_env("animouv", render_mode="human")
    env.reset(seed=0)
    first = in_window()
    env.step(env.game_state.legal_actions()[0])
    assert np.array_equal(in_window(), to_rgb(env.game_state))
    assert not np.array_equal(in_window(), first)
    assert pickle.loads(pickle.dumps(copy.deepcopy(env))).render_mode == "human"
    env.close()
    assert pygame.display.get_surface() is None


def test_a_learners_window_shows_its_own_seat():
    env = gymnasium.make("cabriola.agents:cabriola/GoatNGoat-v0", seat=1, render_mode="human")
    env.reset(seed=0)
    assert np.array_equal(in_window(), to_rgb(env.game_state, 1))
    env.close()


def test_the_parallel_view_gives_the_same_frames():
    env = parallel_env("goat_n_goat", render_mode="rgb_array")
    env.reset(seed=0)
    assert np.array_equal(env.render(), to_rgb(env.game_state))


def test_gymnasium_collects_frames_fit_for_a_video():
    env = gymnasium.make("cabriola.agents:cabriola/GoatNGoat-v0", render_mode="rgb_array_list")
    _, info = env.reset(seed=0)
    env.step(info["action_mask"].argmax())
    before, after = env.render()
    assert before.shape == after.shape and before.dtype == np.uint8 and (before != after).any()
    assert before.shape[0] % 16 == before.shape[1] % 16 == 0


@pytest.mark.parametrize("name", NAMES)
def test_a_frame_shows_a_seats_view_on_request(name):
    state = mid_game(load_game(name))
    assert (to_rgb(state, 0) != to_rgb(state, 1)).any()


def test_text_is_drawn_without_the_systems_fonts():
    assert rasterise(svg.document(40, 40, svg.text(5, 30, "R3", 24, svg.WHITE), label="")).max() > 200


@pytest.mark.parametrize(
    "drawings",
    [
        [svg.at(50, 50, token(*animal)) for animal in enumerate(DEFAULT_ANIMALS)],
        [svg.at(50, 50, art.emblem(c), scale=4) for c in range(3)],
    ],
    ids=["animals", "goat colours"],
)
def test_outlines_alone_tell_things_apart(drawings):
    def outline(drawing):
        page = svg.document(100, 100, svg.rect(0, 0, 100, 100, svg.WHITE), drawing, label="")
        return np.hypot(*np.gradient(rasterise(page).mean(axis=2))) > 20

    for a, b in itertools.combinations(map(outline, drawings), 2):
        assert (a & b).sum() < 0.5 * (a | b).sum()


@pytest.mark.parametrize("mode", ["rgb_array", "human"])
def test_a_missing_extra_is_named_at_once(monkeypatch, mode):
    find_spec = importlib.util.find_spec
    monkeypatch.setattr(
        importlib.util, "find_spec", lambda name: None if name == "resvg_py" else find_spec(name)
    )
    with pytest.raises(ImportError, match=r'pip install "\.\[render\]"'):
        aec_env("animouv", render_mode=mode)
    assert mid_game(load_game("animouv")).to_svg().startswith("<svg")
