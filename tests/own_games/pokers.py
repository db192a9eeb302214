"""The two example games, imported as a user would, but left out of the registry that other tests see."""

import sys
from unittest import mock

from snippets import ROOT

from cabriola.envs import registry

with mock.patch.dict(registry._GAMES), mock.patch.object(sys, "path", [*sys.path, str(ROOT / "examples")]):
    import kuhn_poker
    import leduc_poker

KuhnPoker, LeducPoker = kuhn_poker.KuhnPoker, leduc_poker.LeducPoker
