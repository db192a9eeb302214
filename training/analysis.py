"""What an agent thinks of the moves of a recorded game."""

import dataclasses
import heapq
import pickle
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Any

from cabriola.agents import Agent, load_agent
from cabriola.agents.fairness import redealt_for
from cabriola.agents.refs import AgentRef, AgentSpec, agent_names
from cabriola.agents.shipped import PPO
from cabriola.envs import Game, State
from cabriola.envs.checks import whole_number
from cabriola.storage.folders import FilePath
from cabriola.storage.text import printable
from cabriola.training.records import GameRecord
from cabriola.training.records.commentary import seat_name
from cabriola.training.records.files import as_record
from cabriola.training.records.privacy import HOW_TO_REVEAL, own_seat
from cabriola.training.reports.progress import progress_bar

__all__ = ["analyse"]

_MOVES_IN_A_REVIEW = 3
_DRAWS = 20


@dataclasses.dataclass(frozen=True)
class Opinion:
    """An agent's view of one position, from the mover's seat."""

    move: int
    """The number of the move to be made, counting from 1."""
    seat: int
    ranking: list[tuple[str, float]]
    """The moves that the agent might make and their probabilities, likeliest first."""
    value: float | None
    """What the agent expects for the mover, if it has a `value` method."""
    played: str | None
    """The move that was made, if the game got that far."""
    table: str
    """The position as the mover saw it."""

    @property
    def played_probability(self) -> float | None:
        """The agent's probability for the move that was made, if one was."""
        return None if self.played is None else dict(self.ranking).get(self.played, 0.0)

    @property
    def disagreement(self) -> float:
        """How much likelier the agent's first choice is than the move that was made."""
        played = self.played_probability
        return 0.0 if played is None else self.ranking[0][1] - played

    def text(self, top: int) -> str:
        """The `top` likeliest moves, and the one that was made wherever it ranks."""
        shown = dict(self.ranking[:top])
        if self.played is not None:
            shown[self.played] = self.played_probability or 0.0
        lines = [
            f"{p:7.1%}  {move}{'  <- played' if move == self.played else ''}" for move, p in shown.items()
        ]
        if rest := [p for move, p in self.ranking if move not in shown]:
            lines.append(f"{sum(rest):7.1%}  {len(rest)} more")
        if self.value is not None:
            lines.append(f"value for seat {self.seat}: {self.value:+.2f}")
        return "\n".join(lines)


@dataclasses.dataclass(frozen=True)
class Analysis:
    """What `analyse` found. Printing it gives the command's text."""

    agent: str
    seats: list[str]
    """Who sat in each seat."""
    top: int
    opinions: list[Opinion]
    """Of the one position that was asked about, or of the disputed moves, worst first."""
    reviewed: int | None = None
    """In a review, how many moves had an alternative."""
    disputed: int | None = None
    """How many of them were not a first choice of the agent."""

    def to_dict(self) -> dict[str, Any]:
        """What `cabriola analyse --json` prints."""
        opinions = [
            {
                **dataclasses.asdict(opinion),
                "ranking": [{"move": move, "probability": p} for move, p in opinion.ranking],
                "played_probability": opinion.played_probability,
                "disagreement": opinion.disagreement,
            }
            for opinion in self.opinions
        ]
        return {"version": 1, **vars(self), "opinions": opinions}

    def __str__(self) -> str:
        name = printable(self.agent)
        if self.reviewed is None:
            (opinion,) = self.opinions
            return f"{opinion.table}\n\nAt move {opinion.move}, {name} would play:\n{opinion.text(self.top)}"
        summary = (
            f"{name} disagrees with {self.disputed} of the {self.reviewed} moves that had an alternative."
        )
        moves = (
            f"move {opinion.move}, {seat_name(opinion.seat, self.seats)}\n{opinion.text(_MOVES_IN_A_REVIEW)}"
            for opinion in self.opinions
        )
        return "\n\n".join([summary, *moves])


def analyse(
    record: "GameRecord | FilePath",
    agent: "AgentSpec | None" = None,
    *,
    move: int | None = None,
    seat: int | None = None,
    top: int = 5,
    seed: int = 0,
    progress: bool = False,
    reveal: bool = False,
) -> Analysis:
    """Ask `agent` about one `move` of a game, or for the `top` moves of a `seat` that it most disagrees with.

    With neither, it is asked about the last position of a game that can go on, and reviews all seats of any
    other. `record` is a game, or a file whose first game is taken. `agent` is by default `ppo`, or else
    `expert`, and `seed` fixes its choices. `progress` shows a bar on stderr during a review.

    In a person's game that was not played to its end, only their own moves are judged, unless `seat` names
    another or `reveal` is set.
    """
    record = as_record(record)
    game, moves = record.state.game, record.moves
    top = whole_number("top", top, 1, 10**6)
    if move is not None and seat is not None:
        raise ValueError("give a move or a seat, not both: a move is judged for the seat that made it")
    can_go_on = record.state.current_player() >= 0
    if not moves + can_go_on:
        raise ValueError("there is nothing to analyse: the game has not been dealt")
    if seat is not None:
        seat = whole_number("seat", seat, 0, game.num_players() - 1)
    else:
        seat = None if reveal else own_seat(record)
        if move is not None:
            move = whole_number("move", move, 1, moves + can_go_on)
        elif can_go_on and record.resigned is None and seat in (None, record.state.current_player()):
            move = moves + 1
    adviser = default_adviser(game, seed) if agent is None else load_agent(agent, game, seed)

    if move is not None:
        state, action = next(islice(record.decisions(), move - 1, None), (record.state, None))
        if seat not in (None, mover := state.current_player()):
            raise ValueError(
                f"move {move} belongs to {seat_name(mover, record.agents)}, whose cards are hidden since the "
                f"game was not played to its end; to see them, {HOW_TO_REVEAL}"
            )
        return Analysis(adviser.name, list(record.agents), top, [opinion_of(adviser, state, move, action)])
    opinions = list(_review(record, adviser, seat, progress))
    disputed = [opinion for opinion in opinions if opinion.disagreement > 0]
    worst = heapq.nlargest(top, disputed, key=lambda opinion: opinion.disagreement)
    return Analysis(adviser.name, list(record.agents), top, worst, len(opinions), len(disputed))


def default_agent(game: Game) -> str:
    """The best agent that needs neither torch nor a checkpoint."""
    return next(name for name in ("expert", "greedy", "random") if name in agent_names(game))


def default_adviser(game: Game, seed: int | None) -> Agent:
    """The agent for hints and analysis: `ppo` where it loads, since a scripted player grades no move."""
    try:
        return AgentRef(PPO).load(game, seed)
    except (ValueError, ImportError):
        return AgentRef(default_agent(game)).load(game, seed)


def opinion_of(
    agent: Agent, state: State, move: int, played: int | None = None, deal: int | None = None
) -> Opinion:
    """What `agent` thinks of `state`, which comes before move number `move`. `played` is the action taken.

    `deal` seeds the hidden cards that it is shown. By default it comes from the agent's `rng`.
    """
    seat = state.current_player()
    # With the hidden cards dealt afresh, not even an agent that peeks can give them away.
    can_redeal = state.game.rules.redeal is not None
    disguised = redealt_for(agent, state, deal or _draw_deal(agent)) if can_redeal else state.clone()
    policy, legal = _policy(agent, disguised), set(state.legal_actions())
    likely = sorted((action for action, p in policy.items() if p > 0), key=lambda action: -policy[action])
    if not likely or not legal.issuperset(likely):
        raise ValueError(f"the agent {printable(agent.name)} gave no policy over the legal moves")
    value = getattr(agent, "value", None)
    return Opinion(
        move,
        seat,
        [(state.action_to_string(action), float(policy[action])) for action in likely],
        float(value(disguised)) if callable(value) else None,
        None if played is None else state.action_to_string(played),
        state.observation_string(seat),
    )


def _draw_deal(agent: Agent) -> int:
    return int(agent.rng.random() * 2**53)


def _policy(agent: Agent, state: State) -> dict[int, float]:
    """An agent with only `act` gives one draw. If that used its `rng`, the shares of several are taken."""
    before = pickle.dumps(agent.rng)  # It may be another kind of generator.
    policy = agent.action_probabilities(state.clone())
    only_acts = type(agent).action_probabilities is Agent.action_probabilities
    if not only_acts or pickle.dumps(agent.rng) == before:
        return policy
    draws = Counter([*policy, *(agent.act(state.clone()) for _ in range(_DRAWS - 1))])
    return {action: count / _DRAWS for action, count in draws.items()}


def _review(record: GameRecord, agent: Agent, seat: int | None, progress: bool) -> Iterator[Opinion]:
    deal = _draw_deal(agent)  # One for the whole game, so that an agent's caches keep working.
    with progress_bar("moves", record.moves, progress) as show:
        for number, (state, action) in enumerate(record.decisions(), 1):
            if seat in (None, state.current_player()) and len(state.legal_actions()) > 1:
                yield opinion_of(agent, state, number, action, deal)
            show(number)
