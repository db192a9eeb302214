"""A game in words, for a language model: the prompt for a seat, and the move in a reply."""

from cabriola.envs.text.prompts import prompt, rules_text
from cabriola.envs.text.reader import ReplyError, read_move

__all__ = ["ReplyError", "prompt", "read_move", "rules_text"]
