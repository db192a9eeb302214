"""An agent's opinion of a position, in a player's words."""

from typing import Any

from cabriola.agents import Agent
from cabriola.envs import Game
from cabriola.envs.drawing.picture import picture_class
from cabriola.training.analysis import Opinion

_ADVISED_MOVES = 5
_NEGLIGIBLE = 0.05


def advice_view(opinion: Opinion, agent: Agent, game: Game, who: str) -> dict[str, Any]:
    """The `opinion` of `agent` as JSON values. `who` names the mover, as in "you" or "seat 1"."""
    shown = dict(opinion.ranking[:_ADVISED_MOVES])
    if opinion.played is not None:
        shown[opinion.played] = opinion.played_probability or 0.0
    value = opinion.value
    return {
        "ranking": list(shown.items()),
        "others": [p for move, p in opinion.ranking if move not in shown],
        "played": opinion.played,
        "value": value,
        "outlook": "" if value is None else _outlook(value, _reward_of(agent), game, who),
    }


def _reward_of(agent: Agent) -> str | None:
    """The reward that a checkpoint, or the one that guides a search, was trained on."""
    model = getattr(getattr(agent, "guide", agent), "model", None)
    return getattr(model, "reward", None)


def _outlook(value: float, reward: str | None, game: Game, who: str) -> str:
    """What a value means depends on the reward that it sums."""
    rivals = "the other player" if game.num_players() == 2 else "the others"
    rating = f"It rates this position {value:+z.2f} for {who}".replace("-", "\N{MINUS SIGN}")
    amount = f"about {abs(value):.1f} {picture_class(game).point}s" if reward == "score" else "ground"
    change = f"gain {amount} on" if value > 0 else f"lose {amount} to"
    if abs(value) < _NEGLIGIBLE:
        change = "keep level with"
    match reward:
        case "score" | "shaped":
            return f"In the coming moves it expects {who} to {change} {rivals}."
        case "lead":
            return f"In the coming moves it expects {who} to {change} the strongest rival."
        case "outcome" if not game.pays_own_returns:
            return f"{rating}, where +1 is a sure win and 0 is an even game."
    return f"{rating}, on a scale of its own. Higher is better."
