"""The kernel that sorts each position's moves, and writes one page of them."""

from cabriola.envs.columns import Columns
from cabriola.envs.jit import Array, entry_kernel, inline_kernel

NO_MOVE = -1
PAGE = Columns("number", "has_next")


@inline_kernel
def _comes_before(move: Array, other: Array, order: Array, signs: Array) -> bool:
    for key in range(len(order)):
        if move[order[key]] != other[order[key]]:
            return signs[key] * move[order[key]] > signs[key] * other[order[key]]
    return False


@inline_kernel
def _rank(features: Array, order: Array, signs: Array, ranked: Array) -> None:
    """Fill `ranked` with the first moves in order, by insertion. Equal moves keep their order."""
    for move in range(len(features)):
        place = min(move, len(ranked))
        while place and _comes_before(features[move], features[ranked[place - 1]], order, signs):
            if place < len(ranked):
                ranked[place] = ranked[place - 1]
            place -= 1
        if place < len(ranked):
            ranked[place] = move


@inline_kernel
def _gather(values: Array, columns: Array, out: Array) -> None:
    for i in range(len(columns)):
        out[i] = values[columns[i]]


@entry_kernel("choices")
def write_pages(
    position: Array,
    features: Array,
    action: Array,
    starts: Array,
    page: Array,
    position_columns: Array,
    move_columns: Array,
    order: Array,
    signs: Array,
    scratch: Array,
    observation: Array,
    mask: Array,
    move: Array,
) -> None:
    """From a `Moves`, write each position's page into the last three arrays, which show no move yet."""
    slots, width = move.shape[1], 1 + len(move_columns)
    for i in range(len(position)):
        own, skipped = features[starts[i] : starts[i + 1]], page[i] * slots
        ranked = scratch[: min(skipped + slots, len(own))]
        _rank(own, order, signs, ranked)

        _gather(position[i], position_columns, observation[i])
        for slot in range(len(ranked) - skipped):
            index, out = ranked[skipped + slot], observation[i, len(position_columns) + slot * width :]
            out[0] = mask[i, slot] = 1
            _gather(own[index], move_columns, out[1:])
            move[i, slot] = action[starts[i] + index]
        out = observation[i, len(position_columns) + slots * width :]
        out[PAGE.number] = page[i]
        out[PAGE.has_next] = mask[i, slots] = len(own) > len(ranked)
