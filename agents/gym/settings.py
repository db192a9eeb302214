"""The settings of a one-learner view that may change while it runs, as in a curriculum."""

from typing import Any

from cabriola.agents.gym.learner import SETTINGS, LearnerBatch
from cabriola.envs.checks import nearest
from cabriola.envs.layout import ObservationLayout
from cabriola.envs.spaces import layout_for


class _Setting:
    """An attribute that stands for one setting of all the view's games."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, view: Any, owner: type | None = None) -> Any:
        if view is None:
            return self
        values = view._games.setting(self._name)
        alike = all(value is values[0] or value == values[0] for value in values)
        return values[0] if alike else tuple(values)

    def __set__(self, view: Any, value: Any) -> None:
        view._games.change(self._name, dict.fromkeys(range(view._games.num_envs), value))


class LearnerSettings:
    """Gives a view its settings as attributes. One that differs between the games reads as a tuple."""

    _games: LearnerBatch

    opponent = _Setting()
    seat = _Setting()
    reward = _Setting()
    illegal = _Setting()

    @property
    def encoding(self) -> str:
        """The encoding that it was made with."""
        return self._games.encoding

    @property
    def observation_layout(self) -> ObservationLayout:
        """The named parts of an observation."""
        return layout_for(self._games.game, self.encoding)


def refuse_if_ignored(view: Any, name: str) -> None:
    """Raise `ValueError` if setting the attribute `name` on `view` looks like a change but would be none.

    That leaves the view's settings, and attributes of the user's own.
    """
    changeable = SETTINGS if isinstance(view, LearnerSettings) else ()
    if name in changeable:
        return
    fixed = ("game", "encoding", "num_envs", "threads", "render_mode", "max_episode_steps", "autoreset_mode")
    if name in (*fixed, *SETTINGS) or name in view.game.get_parameters():
        raise ValueError(
            f"{name} is fixed when the environment is made, so make a new one. "
            f"What can be set here: {', '.join(changeable) or 'nothing'}"
        )
    if (meant := nearest(name, changeable, cutoff=0.85)) and not hasattr(view, name):
        raise ValueError(f"the environment has no setting {name!r}. Did you mean {meant!r}?")
