"""Seeded randomness that depends on a row's position alone, not on how rows are batched."""

import numpy as np

from discrim.core.arrays import Floats, Ints, Mask
from discrim.core.rows import Batch, Rows, count_codes


def mix(values: Ints, key: int) -> Ints:
    """SplitMix64's output function."""
    mixed = values.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(key)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed ^= mixed >> np.uint64(shift)
        mixed *= np.uint64(factor)
    return np.asarray(mixed ^ (mixed >> np.uint64(31)))


def _keys(seed: tuple[int, ...], count: int) -> list[int]:
    return [int(key) for key in np.random.SeedSequence(seed).generate_state(count, np.uint64)]


def drawn(positions: Ints, chances: Floats | float, seed: int) -> Mask:
    """Pick each position with its chance."""
    return np.asarray(mix(positions, _keys((seed,), 1)[0]) / 2.0**64 <= chances)


def class_chances(sizes: Ints, most: int) -> Floats:
    """Chances that draw about `most` rows in all, and every row of the small classes."""
    if sizes.sum() <= most:
        return np.ones(len(sizes))
    ordered = np.sort(sizes)
    quotas = (most - (ordered.cumsum() - ordered)) / np.arange(len(sizes), 0, -1)
    return np.asarray(np.minimum(quotas[np.argmax(quotas < ordered)] / np.maximum(sizes, 1), 1.0))


def shuffled_ranks(batch: Batch, sizes: Ints, seed: tuple[int, ...]) -> Ints:
    """Each row's place in a random order of its class, from 0 to the class's size − 1.

    The order is a Feistel cipher on the row's rank, applied again until it falls within the
    class, so a batch needs to know nothing of the others but their class counts.
    """
    codes, counts = batch.codes, count_codes(batch.codes, len(sizes))
    firsts = counts.cumsum() - counts - (0 if batch.before is None else batch.before)
    places = np.empty(len(codes), np.int64)
    places[np.argsort(codes, kind="stable")] = np.arange(len(codes)) - np.repeat(firsts, counts)
    sides = np.maximum(np.ceil(np.sqrt(sizes)).astype(np.int64), 4)
    starts = sides.cumsum() - sides
    rounds = [
        mix(np.arange(sides.sum()), key) % np.repeat(sides, sides).astype(np.uint64)
        for key in _keys(seed, 6)
    ]
    tables = np.array(rounds, dtype=np.int32)
    outside = np.arange(len(codes))
    while len(outside):
        labels = codes[outside]
        side, start = sides.astype(np.int32)[labels], starts.astype(np.int32)[labels]
        left, right = (half.astype(np.int32) for half in np.divmod(places[outside], side))
        for table in tables:
            left += table.take(start + right)
            left -= side * (left >= side)
            left, right = right, left
        places[outside] = moved = left.astype(np.int64) * side + right
        outside = outside[moved >= sizes[labels]]
    return places


def sample_of(rows: Rows, most: int) -> Batch:
    """All the rows that have weight or, if they are more than `most`, about so many of them."""
    chance = most / rows.count
    if chance >= 1 and not rows.weighted:
        return rows.concatenate()
    return rows.where(
        lambda batch: drawn(batch.positions, chance, 0) & (batch.frequencies > 0)
    ).concatenate()


def class_sample(rows: Rows, most: int, seed: int) -> Batch:
    """About `most` rows, with every row of the small classes."""
    chances = class_chances(rows.sizes, most)
    return rows.where(
        lambda batch: drawn(batch.positions, chances[batch.codes], seed)
    ).concatenate()
