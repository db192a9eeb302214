"""A game in progress between people and agents: dealing, moving, taking back and resigning."""

from collections.abc import Sequence

import numpy as np

from cabriola.agents import load_agent
from cabriola.agents.loading import AgentSpec
from cabriola.envs import State
from cabriola.envs.files.text import printable
from cabriola.envs.rng import spread_seed
from cabriola.training.records import GameRecord
from cabriola.training.records.commentary import cards_shown, move_line, narrate

HUMAN = "human"

_SITTING_SEEDS = 2


class Sitting:
    """Every change replaces `record` whole, so an interrupt at any moment leaves a game that can be saved."""

    def __init__(self, state: State, seats: Sequence[AgentSpec], seed: int | None = None) -> None:
        game = state.game
        if isinstance(seats, str) or len(seats) != game.num_players():
            raise ValueError(f"{game!r} needs {game.num_players()} people or agents, one a seat")
        # A continued game must not repeat the random numbers that dealt its first cards.
        *seeds, deals = spread_seed(seed, len(seats) + 1, _SITTING_SEEDS, len(state.events)).tolist()
        self._rng = np.random.default_rng(deals)
        self.people = [seat for seat, spec in enumerate(seats) if _is_person(spec)]
        self._agents = {
            seat: load_agent(spec, game, seeds[seat])
            for seat, spec in enumerate(seats)
            if seat not in self.people
        }
        names = [HUMAN if seat in self.people else self._agents[seat].name for seat in range(len(seats))]
        self.record = GameRecord(self._dealt(state.clone()), names)
        self.title, *self.log = (line for line, _ in narrate(self.record))

    @property
    def state(self) -> State:
        return self.record.state

    @property
    def over(self) -> bool:
        return self.state.is_terminal() or self.record.resigned is not None

    def move(self, action: int) -> None:
        before, after = self.state, self.state.clone()
        after.apply_action(action)
        self.record = GameRecord(self._dealt(after), self.record.agents)
        self.log.append(move_line(len(self.log) + 1, before, after, self.record.agents))

    def move_agent(self) -> None:
        agent = self._agents[self.state.current_player()]
        action = agent.act(self.state.clone())
        try:
            self.move(action)
        except ValueError as error:
            raise ValueError(f"the agent {printable(agent.name)} made a bad move: {error}") from None

    def resign(self) -> None:
        self.record = GameRecord(self.state, self.record.agents, self.state.current_player())

    def undo(self) -> bool:
        """Go back to the mover's previous decision. Return whether the hidden cards were dealt afresh.

        They are if a card has been drawn or shown since: the person would otherwise know more than the seat.
        """
        seat, earlier, moves = self.state.current_player(), None, 0
        for index, (state, _) in enumerate(self.record.decisions()):
            if state.current_player() == seat:
                earlier, moves = state, index
        if earlier is None:
            raise ValueError("you have made no move to take back")
        drawn = any(event < 0 for event in self.state.events[len(earlier.events) :])
        redeal = drawn or bool(cards_shown(earlier, self.state))
        if redeal and len(self.people) > 1:
            raise ValueError("cards have come to light since your last move, and other people are playing")
        if redeal:
            earlier = earlier.resample_from_infostate(seat, self._rng.random)
        self.record = GameRecord(earlier, self.record.agents)
        del self.log[moves:]
        return redeal

    def _dealt(self, state: State) -> State:
        while state.is_chance_node():
            outcomes, probabilities = zip(*state.chance_outcomes(), strict=True)
            state.apply_action(int(self._rng.choice(outcomes, p=probabilities)))
        return state


def _is_person(spec: AgentSpec) -> bool:
    return isinstance(spec, str) and spec.casefold() == HUMAN
