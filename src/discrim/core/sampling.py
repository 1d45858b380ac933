"""Seeded samples and shuffles that depend on a row's position alone, not on how rows are batched.

A random generator would give other draws if the same rows came in other batches, or on other
machines of a cluster. So each draw here is a hash of the row's position and the seed.
"""

import numpy as np

from discrim.core.arrays import Floats, Ints, Mask
from discrim.core.rows import Batch, Rows, count_codes

# Any change to these changes every shuffle. Both are judgements: more rounds, and a larger square
# for a tiny class, mix better but take longer.
_FEISTEL_ROUNDS = 6
_LEAST_FEISTEL_SIDE = 4


def mix(values: Ints, key: int) -> Ints:
    """Return a 64-bit hash of each value under `key`, by the output function of SplitMix64."""
    mixed = values.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(key)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed ^= mixed >> np.uint64(shift)
        mixed *= np.uint64(factor)
    return np.asarray(mixed ^ (mixed >> np.uint64(31)))


def _keys(seed: tuple[int, ...], n_keys: int) -> list[int]:
    """Return independent keys for `mix`, made from the seed."""
    return [int(key) for key in np.random.SeedSequence(seed).generate_state(n_keys, np.uint64)]


def drawn(positions: Ints, chances: Floats | float, seed: int) -> Mask:
    """Return a mask that picks each position with its chance, independently of the others."""
    uniform = mix(positions, _keys((seed,), 1)[0]) / 2.0**64
    return np.asarray(uniform <= chances)


def class_chances(sizes: Ints | Floats, most: int) -> Floats:
    """Return the chance of drawing a row of each class, for a sample of about `most` rows in all.

    Classes below a common quota are taken whole, and each of the others is cut to about that
    quota. `sizes` and the result have shape (n_classes,).
    """
    if sizes.sum() <= most:
        return np.ones(len(sizes))
    ascending = np.sort(sizes)
    rows_in_smaller = ascending.cumsum() - ascending
    classes_left = np.arange(len(sizes), 0, -1)
    # What each remaining class would get, if all the classes before it were taken whole.
    quotas = (most - rows_in_smaller) / classes_left
    quota = quotas[np.argmax(quotas < ascending)]
    return np.asarray(np.minimum(quota / np.maximum(sizes, 1), 1.0))


def shuffled_ranks(batch: Batch, sizes: Ints, seed: tuple[int, ...]) -> Ints:
    """Return each row's rank in a random order of its class, from 0 to the class's size − 1.

    `sizes` holds the classes' sizes over all batches, and the result has shape (n_samples,).

    The order is a Feistel cipher on the row's rank in its class, so a batch needs to know nothing
    of the others but their class counts. The cipher permutes the cells of a square that is large
    enough for the class. A rank that lands beyond the class is enciphered again until it falls
    within, which is known as cycle walking.
    """
    ranks = ranks_in_class(batch, len(sizes))
    sides = np.maximum(np.ceil(np.sqrt(sizes)).astype(np.int64), _LEAST_FEISTEL_SIDE)
    round_tables = _round_tables(sides, seed)
    table_starts = sides.cumsum() - sides

    pending = np.arange(len(batch))
    while len(pending):
        codes = batch.codes[pending]
        side = sides.astype(np.int32)[codes]
        table_start = table_starts.astype(np.int32)[codes]
        left, right = (half.astype(np.int32) for half in np.divmod(ranks[pending], side))
        for table in round_tables:
            left += table.take(table_start + right)
            left -= side * (left >= side)  # The remainder modulo `side`, with no division.
            left, right = right, left
        enciphered = left.astype(np.int64) * side + right
        ranks[pending] = enciphered
        pending = pending[enciphered >= sizes[codes]]
    return ranks


def ranks_in_class(batch: Batch, n_classes: int) -> Ints:
    """Return how many rows of its class come before each row, in this batch and earlier ones."""
    counts = count_codes(batch.codes, n_classes)
    # With the batch sorted by class, a row's rank is its index less its class's offset.
    offsets = counts.cumsum() - counts
    if batch.before is not None:
        offsets = offsets - batch.before
    by_class = np.argsort(batch.codes, kind="stable")
    ranks = np.empty(len(batch), np.int64)
    ranks[by_class] = np.arange(len(batch)) - np.repeat(offsets, counts)
    return ranks


def _round_tables(sides: Ints, seed: tuple[int, ...]) -> Ints:
    """Return the cipher's round functions as tables, of shape (n_rounds, sides.sum()).

    In each round, the classes' tables lie end to end. A class's table has `side` random entries,
    from 0 to side − 1.
    """
    entries = np.arange(sides.sum())
    moduli = np.repeat(sides, sides).astype(np.uint64)
    tables = [mix(entries, key) % moduli for key in _keys(seed, _FEISTEL_ROUNDS)]
    return np.array(tables, dtype=np.int32)


def sample_of(rows: Rows, most: int) -> Batch:
    """Return the rows that have weight or, of over `most` rows, a sample of about so many.

    Every row has the same chance, whatever its class and weight, and the seed is fixed.
    """
    chance = most / rows.count
    if chance >= 1 and not rows.weighted:
        return rows.concatenate()
    sample = rows.where(lambda batch: drawn(batch.positions, chance, 0) & (batch.frequencies > 0))
    return sample.concatenate()


def class_sample(rows: Rows, most: int, seed: int) -> Batch:
    """Return a sample of about `most` rows that has every row of the small classes."""
    chances = class_chances(rows.sizes, most)
    sample = rows.where(lambda batch: drawn(batch.positions, chances[batch.codes], seed))
    return sample.concatenate()
