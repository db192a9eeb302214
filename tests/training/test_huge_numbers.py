import pytest

from cabriola.training import evaluate, exploit, sweep, tournament

pytestmark = pytest.mark.usefixtures("in_empty_folder")

PAIR = {"game": "goat_n_goat", "agents": ["random", "greedy"]}
CALLS = [
    (evaluate, PAIR, "games seed record force"),
    (tournament, PAIR, "games seed out anchor checkpoints record workers"),
    (exploit, {"agent": "random", "game": "goat_n_goat"}, "agent start steps minutes games seed out"),
    (sweep, {"config": "goat_n_goat-quick"}, "grid seeds out workers"),
]


@pytest.mark.parametrize(
    "number", [10**30, 10**400, -(10**5000), 1e300], ids=["big", "past floats", "past text", "float"]
)
@pytest.mark.parametrize(
    ("call", "arguments", "name"),
    [(call, given, name) for call, given, names in CALLS for name in names.split()],
)
def test_a_huge_number_gets_a_short_refusal_of_our_own(call, arguments, name, number):
    with pytest.raises(ValueError) as raised:
        call(**{"record": "games.jsonl"} if name == "force" else {}, **arguments | {name: number})
    assert len(str(raised.value)) < 200 and "int_max_str_digits" not in str(raised.value)
