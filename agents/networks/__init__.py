"""Networks, their checkpoints, and the agent that plays one. Importing this package imports no torch."""

import functools

from cabriola.storage import legacy

__getattr__ = functools.partial(legacy.moved_class, __name__)
