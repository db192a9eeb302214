"""Users' learners by name. A config stores the name, never code or an import path."""

from typing import Any

from cabriola.envs.checks import brief, unknown

BUILT_IN_LEARNER = "ppo"
USER_LEARNERS: dict[str, Any] = {}


def register_learner(name: str, learner_class: type) -> None:
    """Let a config's `learner` name a subclass of `Learner`. The other keys there go to its `setup`."""
    if not isinstance(name, str) or not name or name == BUILT_IN_LEARNER:
        raise ValueError(f"a learner needs a name other than {BUILT_IN_LEARNER!r}, not {brief(name)}")
    if not isinstance(learner_class, type) or not hasattr(learner_class, "setup"):
        raise ValueError(f"register_learner takes a subclass of Learner, not {brief(learner_class)}")
    USER_LEARNERS[name] = learner_class


def user_learner(name: str) -> Any:
    """The class that was registered under a name, or `None` for the built-in one."""
    if name != BUILT_IN_LEARNER and name not in USER_LEARNERS:
        raise ValueError(
            f"{unknown('learner', name, [BUILT_IN_LEARNER, *USER_LEARNERS])}. Your own need register_learner "
            "first, which on the command line takes --import FILE"
        )
    return USER_LEARNERS.get(name)
