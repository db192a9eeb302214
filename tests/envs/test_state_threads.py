from concurrent.futures import ThreadPoolExecutor

from reference.playing import positions

from cabriola.envs import load_game


def options_along(game, seed):
    return [
        state.chance_outcomes() if state.is_chance_node() else state.legal_actions()
        for state in positions(game, seed=seed, limit=400)
    ]


def test_states_on_different_threads_do_not_see_each_others_options():
    games = [load_game("animouv"), load_game("goat_n_goat")] * 20
    alone = list(map(options_along, games, range(len(games))))
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(options_along, games, range(len(games)))) == alone
