"""An agent's opinion of a position, in a player's words."""

from typing import Any

from cabriola.agents import Agent
from cabriola.envs import Game, State
from cabriola.envs.drawing.picture import picture_class, picture_of
from cabriola.training.analysis import Opinion

_ADVISED_MOVES = 5
_NEGLIGIBLE = 0.05


def advice_view(opinion: Opinion, agent: Agent, state: State, who: str) -> dict[str, Any]:
    """The `opinion` of `agent` on `state` as JSON values. `who` names the mover, as in "you" or "seat 1"."""
    shown = dict(opinion.ranking[:_ADVISED_MOVES])
    if opinion.played is not None:
        shown[opinion.played] = opinion.played_probability or 0.0
    value, picture = opinion.value, picture_of(state, opinion.seat)
    return {
        "ranking": list(shown.items()),
        "stakes": {move: picture.stakes(state.string_to_action(move)) for move in shown},
        "others": [p for move, p in opinion.ranking if move not in shown],
        "played": opinion.played,
        "value": value,
        "outlook": "" if value is None else _outlook(value, _reward_of(agent), state.game, who),
    }


def _reward_of(agent: Agent) -> str | None:
    """The reward that a checkpoint, or the one that guides a search, was trained on."""
    model = getattr(getattr(agent, "guide", agent), "model", None)
    return getattr(model, "reward", None)


def _outlook(value: float, reward: str | None, game: Game, who: str) -> str:
    """A value sums the reward that is still to come, so it never says who is ahead on points."""
    rivals = "the other player" if game.num_players() == 2 else "the others"
    figure, points = f"{value:+z.2f}".replace("-", "\N{MINUS SIGN}"), f"{picture_class(game).point}s"
    match reward:
        case "score" if abs(value) < _NEGLIGIBLE:
            return f"In the coming moves it expects {who} to score about as much as {rivals}."
        case "score":
            amount = f"about {abs(value):.1f} {points}"
            change = f"gain {amount} on" if value > 0 else f"lose {amount} to"
            return f"In the coming moves it expects {who} to {change} {rivals}."
        case "lead":  # It flattens a wide lead, where not even the sign tells whether the lead will grow.
            return (
                f"It rates the coming moves {figure} for {who}. Higher is better. It does not count "
                f"{points}, and nears 0 once somebody is far ahead."
            )
        case "outcome" if not game.pays_own_returns:
            return f"It rates this position {figure} for {who}, where +1 is a sure win and 0 is an even game."
    return f"It rates this position {figure} for {who}, on a scale of its own. Higher is better."
