"""The classes that the first release's pickles name. They turn into today's as they load."""

from typing import Any

from torch import nn

from cabriola.agents.networks.modules import BuiltInNetwork, Network, UserNetwork
from cabriola.agents.networks.registry import call_factory


class _ReleasedNetwork(Network):
    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if self.spec["name"] in ("move_scorer", "mlp"):
            self.architecture = call_factory(self.game, self.spec)  # The layers have kept their names.
            self.feature_set = self.architecture.feature_set
            self.__class__ = BuiltInNetwork  # type: ignore[assignment]
        else:
            self.__class__ = UserNetwork  # type: ignore[assignment]


MoveScorer = DenseNetwork = _ReleasedNetwork
Mlp = nn.Module
