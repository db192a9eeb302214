"""Games that between them use every player count, and every option at its extremes."""

import itertools

from cabriola.envs import load_game

SMALLEST = ["####", "#..#", "#..#", "####"]
LARGEST = ["##....##", "#......#", *["........"] * 4, "#......#", "##....##"]
WIDE = ["#.#..#.#", ".#....#.", "#..##..#", ".#....#."]
TALL = ["#...#", ".#.#.", "..#..", "##.##", "..#..", ".....", "#...#"]
# Animal 0 is on every card, and 9 to 11 are on none.
LOPSIDED = [
    [*pair[: i % 3], 0, *pair[i % 3 :]] for i, pair in enumerate(itertools.combinations(range(1, 9), 2))
][:24]
SCATTERED = [list(trio) for trio in itertools.combinations(range(11, -1, -1), 3)][3::9][:24]
NAMES = [
    "lion",
    "polar bear",
    "Fox",
    "<b>&amp;",
    "a/b, (c)=d+%41",
    "象",
    "hippopotamus",
    "W" * 40,
    "ox",
    "crème",
    "'\"",
    "ant",
]

ANIMOUV = [
    load_game("animouv"),
    load_game("animouv", players=3, observation="basic"),
    load_game("animouv", players=4),
    load_game("animouv", players=2, board=SMALLEST, stall_limit=1),
    load_game("animouv", players=4, board=SMALLEST, stall_limit=10_000),
    load_game("animouv", players=3, board=LARGEST, stall_limit=30),
    load_game("animouv", players=2, board=WIDE, stall_limit=20, observation="basic"),
    load_game("animouv", players=4, board=TALL, stall_limit=4),
    load_game("animouv", lock_last_moved=True, stall_limit=30),
    load_game("animouv", players=3, cards=LOPSIDED, stall_limit=30),
    load_game(
        "animouv", players=4, board=WIDE, lock_last_moved=True, cards=SCATTERED, animals=NAMES, stall_limit=30
    ),
]
GOAT_N_GOAT = [
    load_game("goat_n_goat"),
    load_game("goat_n_goat", players=3),
    load_game("goat_n_goat", players=4, observation="basic"),
    load_game("goat_n_goat", players=5),
    load_game("goat_n_goat", players=2, claim_margin=0, final_round=True, observation="basic"),
    load_game("goat_n_goat", players=3, final_round=True, mountains=[9]),
    load_game("goat_n_goat", players=4, claim_margin=0, mountains=[3]),
    load_game("goat_n_goat", players=5, claim_margin=0, final_round=True, mountains=[3] * 6 + [4, 5, 9] * 2),
]
VARIANTS = ANIMOUV + GOAT_N_GOAT


def label(game):
    """A short test id."""
    words = [game.name, f"{game.num_players()}p"]
    for key, value in game.get_parameters().items():
        if key != "players" and value != game.defaults.get(key, "full"):
            words.append(key if isinstance(value, list) else f"{key}={value}")
    return "-".join(words)
