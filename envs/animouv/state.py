"""What an Animouv state holds, and what a seat sees of it."""

import numpy as np

from cabriola.envs.animouv.geometry import ANIMALS, CARDS
from cabriola.envs.jit import record_type
from cabriola.envs.layout import Part, offsets_type

MAX_PLAYERS = 4
NO_CARD = -1
NO_MOVE = -1

# How a seat's moves since it last drew bear on a card. Each is a count that stops at MAX_CLUE.
CLUES = 4
CLOSER, FARTHER, SET_UP, PASSED_UP = range(CLUES)
MAX_CLUE = 16

PARTS = (
    Part("animals", (ANIMALS, "rows", "columns"), "Where each animal stands"),
    Part("occupied", ("rows", "columns"), "The squares that hold a token"),
    Part("my_card", (CARDS,), "My card; zeros without one"),
    Part("my_tokens", ("rows", "columns"), "The squares of the three animals on my card"),
    Part("won", (CARDS,), "The cards that anyone has won"),
    Part("scores", ("players",), "Cards won / 24"),
    Part("holding", ("players",), "Who holds a card"),
    Part("to_move", ("players",), "Who is to move; zeros at a chance node and at the end"),
    Part("pile", (1,), "Cards in the pile / 24"),
    Part("stall", (1,), "Moves since a card was won / `stall_limit`"),
    Part("last_rows", ("players", 2, "rows"), "The rows that each seat's latest move left and reached"),
    Part("last_columns", ("players", 2, "columns"), "The columns that it left and reached"),
    Part(
        "completions",
        (2, "rows", "columns"),
        "The squares from which, and to which, one of my animals can legally move to complete my card",
        full_only=True,
    ),
    Part(
        "possible",
        ("players", CARDS),
        "The cards that each other seat can still hold; in my own row, those that I publicly can",
        full_only=True,
    ),
    Part(
        "clues",
        ("players", CLUES, CARDS),
        "For each card, how many of a seat's moves since it last drew brought it closer to a line, took it "
        "farther, set it up one move from a line, and passed up completing it; each / 16, at most 1",
        full_only=True,
    ),
)

STATE = record_type(
    # Options.
    players=np.int64,
    rows=np.int64,
    columns=np.int64,
    board=np.int64,  # All its cells.
    stall_limit=np.int64,
    full=np.int64,
    lock_last_moved=np.int64,
    deck=(np.uint8, (CARDS, 3)),  # The animal in each of a card's three places.
    cards_showing=(np.int64, ANIMALS),
    # Progress.
    player=np.int64,
    mover=np.int64,  # Who moved last.
    empty_grey=np.int64,  # The grey cells that still wait for a token.
    unplaced=np.int64,  # A set of animals.
    to_draw=np.int64,  # A set of seats.
    stall=np.int64,
    # Tokens.
    cell=(np.int64, ANIMALS),
    occupied=np.int64,
    locked=np.int64,  # The set of animals that may not move in this turn.
    reach=(np.int64, ANIMALS),  # The cells that each token can move to, unless it is locked.
    wanted=(np.int64, (CARDS, 3)),  # The cells where a place's animal would line up with the two others.
    distance=(np.int8, CARDS),  # The `line_distance` of each card's animals.
    # Cards. All but `card` are sets of cards.
    card=(np.int64, MAX_PLAYERS),
    pile=np.int64,
    won=np.int64,
    aligned=np.int64,
    near=np.int64,  # Aligned, or one move of one of its animals from it.
    ready=np.int64,  # The same, by a move that the lock allows in this turn.
    score=(np.int64, MAX_PLAYERS),
    # Public memory.
    last_from=(np.int64, MAX_PLAYERS),
    last_to=(np.int64, MAX_PLAYERS),
    ruled_out=(np.int64, MAX_PLAYERS),  # The cards that stood aligned after a move since the seat drew.
    clues=(np.int8, (MAX_PLAYERS, CLUES, CARDS)),
    at=offsets_type(PARTS),
)
