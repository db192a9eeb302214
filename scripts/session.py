"""A game in progress between people and agents: dealing, moving, taking back and resigning."""

from collections.abc import Sequence

import numpy as np

from cabriola.agents.fairness import seeing_hidden_cards, shown_state
from cabriola.agents.refs import AgentRef, AgentSpec
from cabriola.agents.shipped import generations_of
from cabriola.envs import Game, State
from cabriola.envs.rng import spread_seed
from cabriola.storage.text import printable
from cabriola.training.records import GameRecord
from cabriola.training.records.commentary import cards_shown, move_line, narrate, seat_name
from cabriola.training.records.lazy_state import lazy_copy
from cabriola.training.records.record import HUMAN

PERSON = AgentRef(HUMAN)
REDEAL_NOTICE = "The cards that you cannot see are dealt afresh, so the undone moves tell you nothing."

_SESSION_SEEDS = 2


class GameSession:
    """A game that goes on from `state`, with `"human"` or an agent in each of `seats`.

    `seed` fixes the cards still to come, and the agents' choices. Every change replaces `record` whole, so an
    interrupt at any moment leaves a game that can be saved.
    """

    def __init__(self, state: State, seats: Sequence[AgentSpec], seed: int | None = None) -> None:
        game = state.game
        if isinstance(seats, str) or len(seats) != game.num_players():
            raise ValueError(f"{game!r} needs {game.num_players()} people or agents, one a seat")
        # A continued game must not repeat the random numbers that dealt its first cards.
        *seeds, deals = spread_seed(seed, len(seats) + 1, _SESSION_SEEDS, state.move_number()).tolist()
        self._rng = np.random.default_rng(deals)
        self._redeal_seed = int(spread_seed(deals, 1, _SESSION_SEEDS)[0])
        refs = parse_seats(seats, game)
        self.people = [seat for seat, ref in enumerate(refs) if is_person(ref)]
        self._agents = {
            seat: ref.load(game, seeds[seat]) for seat, ref in enumerate(refs) if not is_person(ref)
        }
        self._names = [
            HUMAN if seat in self.people else self._agents[seat].name for seat in range(len(seats))
        ]
        self._shipped = generations_of(self._names, map(self._agents.get, range(len(seats))))
        labels = [seat_name(seat, self._names) for seat in self._agents]
        seeing = seeing_hidden_cards(game, labels, self._agents.values())
        self.opening_notice = f"The hidden cards are shown to {' and '.join(seeing)}." if seeing else ""
        """What a table must say before the first move, if anything."""
        self._live = state.clone()
        """The state that moves are made on. `record` holds a copy."""
        self._deal_and_record()
        self.title, *self.log = (line for line, _ in narrate(self.record))

    @property
    def state(self) -> State:
        """The position now, hidden cards included."""
        return self.record.state

    @property
    def over(self) -> bool:
        """Whether the game has ended, or somebody has resigned."""
        return is_over(self.record)

    def move(self, action: int) -> None:
        """Take `action` for the mover, and deal up to the next decision."""
        before = self.state
        self._live.apply_action(action)
        self._deal_and_record()
        self.log.append(move_line(len(self.log) + 1, before, int(action), self.state, self._names))

    def move_agent(self) -> None:
        """Let the agent whose turn it is make one move."""
        agent = self._agents[self.state.current_player()]
        action = agent.act(shown_state(agent, self.state, self._redeal_seed))
        try:
            self.move(action)
        except ValueError as error:
            raise ValueError(f"the agent {printable(agent.name)} made a bad move: {error}") from None

    def resign(self) -> None:
        """End the game with the mover's resignation."""
        self.record = GameRecord(self.state, self._names, self.state.current_player(), self._shipped)

    def follow(self, record: GameRecord) -> None:
        """Go on from `record`, which is this game as another table has continued it."""
        self._live = record.state.clone()
        self._deal_and_record()
        self.record = GameRecord(self.state, self._names, record.resigned, self._shipped)
        _, *self.log = (line for line, _ in narrate(self.record))

    def undo(self) -> bool:
        """Go back to the mover's previous decision. Return whether the hidden cards were dealt afresh.

        They are if the undone moves could tell anything about them. That would change other people's cards,
        so with several people it is refused. No random stream is rewound, so nothing undone must come again.
        """
        earlier, moves, redeal = self._plan_undo()
        seat = self.state.current_player()
        self._live = earlier.resample_from_infostate(seat, self._rng.random) if redeal else earlier
        self._deal_and_record()
        del self.log[moves:]
        return redeal

    def why_no_undo(self) -> str:
        """The reason that `undo` would refuse with, or nothing if it would work."""
        try:
            self._plan_undo()
        except ValueError as error:
            return str(error)
        return ""

    def _plan_undo(self) -> tuple[State, int, bool]:
        """The mover's previous decision, the number of moves before it, and whether it needs a new deal."""
        seat, earlier, moves = self.state.current_player(), None, 0
        for index, (state, _) in enumerate(self.record.decisions()):
            if state.current_player() == seat:
                earlier, moves = state, index
        if earlier is None:
            raise ValueError("you have made no move to take back")
        redeal = self._has_secrets(earlier) and self._has_news_since(earlier)
        refusal = "the moves since your last one hint at hidden cards, which cannot be dealt afresh"
        if redeal and len(self.people) > 1:
            raise ValueError(f"{refusal} while other people are playing")
        if redeal and earlier.game.rules.redeal is None:
            raise ValueError(f"{refusal}: the Rules of {earlier.game.title} have no redeal")
        return earlier, moves, redeal

    def _has_secrets(self, state: State) -> bool:
        """Whether some seat holds a card that a person cannot see."""
        holders = {seat for seat in range(len(self._names)) for person in self.people if seat != person}
        return any(len(state.game.secret_outcomes(state.record[0], seat)) for seat in holders)

    def _has_news_since(self, earlier: State) -> bool:
        """Any event after one's own move is news: a card drawn was in no hand, and a reply is a hint."""
        return self.state.move_number() > earlier.move_number() + 1 or bool(cards_shown(earlier, self.state))

    def _deal_and_record(self) -> None:
        while self._live.is_chance_node():
            outcomes, probabilities = zip(*self._live.chance_outcomes(), strict=True)
            self._live.apply_action(int(self._rng.choice(outcomes, p=probabilities)))
        self.record = GameRecord(lazy_copy(self._live), self._names, shipped=self._shipped)


def is_over(record: GameRecord) -> bool:
    """Whether the game has ended, or somebody has resigned."""
    return record.state.is_terminal() or record.resigned is not None


def is_person(spec: AgentSpec) -> bool:
    """Whether `spec` seats a person, not an agent."""
    if isinstance(spec, AgentRef):
        return spec.identity == HUMAN
    return isinstance(spec, str) and spec.casefold() == HUMAN


def parse_seats(seats: Sequence[AgentSpec], game: Game) -> list[AgentRef]:
    """Who sits in each of `seats`: `PERSON` for `"human"`, or an agent."""
    if isinstance(seats, str):
        raise ValueError(f"{game!r} needs {game.num_players()} people or agents, one a seat")
    return [PERSON if is_person(spec) else AgentRef.parse(spec, game) for spec in seats]
