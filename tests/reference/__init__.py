"""Plain, slow models of the rules, in move strings. They share no code with the engine."""

from reference.animouv import AnimouvModel
from reference.goat_n_goat import GoatModel

MODELS = {"animouv": AnimouvModel, "goat_n_goat": GoatModel}
