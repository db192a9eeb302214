"""Information-set Monte Carlo tree search."""

from cabriola.agents.search.agents import GuidedSearchAgent, IsmctsAgent  # noqa: F401
