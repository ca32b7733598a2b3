"""Rules for lists: from the caller's words to masks, factors and caps."""

from lightcf.recommender.rules.book import Rulebook, RuleKeywords

__all__ = ["RuleKeywords", "Rulebook"]
