"""The class that runs one learner's games, for each encoding."""

from cabriola.agents.gym.choices import ChoicesBatch
from cabriola.agents.gym.learner import LearnerBatch
from cabriola.agents.gym.text import TextBatch
from cabriola.envs.checks import one_of

_BY_ENCODING = {kind.encoding: kind for kind in (LearnerBatch, ChoicesBatch, TextBatch)}


def learner_batch(encoding: str) -> type[LearnerBatch]:
    """The class for `encoding`, or a `ValueError` that lists the encodings."""
    return _BY_ENCODING[one_of("encoding", encoding, list(_BY_ENCODING))]
