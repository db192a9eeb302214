"""What a Goat 'n' Goat state holds, and what a seat sees of it."""

import numpy as np

from cabriola.envs.goat_n_goat.cards import COLOURS, GOATS, HEIGHTS, VALUES
from cabriola.envs.jit import record_type
from cabriola.envs.layout import Part, offsets_type

MAX_PLAYERS = 5

# The steps of a turn, and the set-up.
PLAY, TAKE, DISCARD, CLAIM, REFILL, DEAL = range(6)
DECISIONS = 4

# What an observation divides by.
FLOCK_SCALE = 28
HAND_SCALE = 12

_GOATS = (COLOURS, VALUES)

PARTS = (
    Part("hand", _GOATS, "My goats"),
    Part("row", _GOATS, "The goats in the row"),
    Part("discards", _GOATS, "The discard pile"),
    Part(
        "mountains", (COLOURS, HEIGHTS), "Mountains on offer, of value 3 to 9, / the most copies of any one"
    ),
    Part("step", (DECISIONS,), "Whether the mover is to play, take, discard or claim"),
    Part("takes_left", (1,), "Goats that the mover has still to take / 5"),
    Part("deck_size", (1,), "Goats in the deck / 84"),
    Part("passes_left", (1,), "Passes through the deck that have not ended / 2"),
    Part("final_turns", (1,), "Turns left in the final round, this one included, / players"),
    Part("to_move", ("players",), "Who is to move; zeros at a chance node and at the end"),
    Part("hand_sizes", ("players",), "Goats in hand / 12"),
    Part("claimed", ("players",), "Mountain values claimed / the value of all mountains"),
    Part("penalties", ("players",), "Penalty cards / 84"),
    Part("flock_sizes", ("players", COLOURS), "Goats in each flock / 28"),
    Part("flock_tops", ("players", *_GOATS), "The top goat of each flock"),
    Part("flocks", ("players", *_GOATS), "The goats in each flock"),
    Part("last_play", ("players", *_GOATS), "The goats that each seat played in its latest turn"),
    Part("last_takes", ("players", *_GOATS), "The goats that it took in that turn"),
    Part("known", ("players", *_GOATS), "The goats that everyone knows to be in each hand", full_only=True),
    Part(
        "unseen", _GOATS, "The goats in the deck or in the unknown parts of the others' hands", full_only=True
    ),
    Part("deck", _GOATS, "The deck once it is the old discard pile; zeros before", full_only=True),
)

_PILE = (np.int32, GOATS)
_PILES = (np.int32, (MAX_PLAYERS, GOATS))
_BY_SEAT = (np.int32, MAX_PLAYERS)
_BY_FLOCK = (np.int32, (MAX_PLAYERS, COLOURS))

STATE = record_type(
    # Options.
    players=np.int64,
    claim_margin=np.int64,
    final_round=np.int64,
    full=np.int64,
    mountain_copies=np.int64,  # Of the most repeated one.
    mountain_total=np.int64,  # The value of them all.
    # Progress.
    player=np.int64,
    mover=np.int64,  # Whose turn it is, or who is being dealt to.
    step=np.int64,
    takes_left=np.int64,
    passes_left=np.int64,
    reshuffled=np.int64,
    final_turns=np.int64,
    # The middle of the table. A pile counts each kind of goat.
    deck_size=np.int64,
    row_size=np.int64,
    deck=_PILE,
    row=_PILE,
    discards=_PILE,
    spare=_PILE,  # Room for a redeal; otherwise empty.
    mountains=(np.int32, (COLOURS, HEIGHTS)),
    # The seats.
    score=_BY_SEAT,
    penalties=_BY_SEAT,
    hand_size=_BY_SEAT,
    flock_size=_BY_FLOCK,
    flock_top=_BY_FLOCK,  # 0 for an empty flock.
    hand=_PILES,
    flocks=_PILES,
    # Public memory.
    last_play=_PILES,
    last_takes=_PILES,
    known=_PILES,  # Taken, and not spent since.
    shown=_PILES,  # Spent without having been taken, so dealt.
    at=offsets_type(PARTS),
)
