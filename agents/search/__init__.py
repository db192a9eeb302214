"""Information-set Monte Carlo tree search."""

from cabriola.agents.search.agents import GuidedSearchAgent, IsmctsAgent

__all__ = ["GuidedSearchAgent", "IsmctsAgent"]
