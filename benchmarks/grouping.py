"""How often replicates flatter the headline, and how often independent rows are grouped."""

import numpy as np
import polars as pl
from grouping_tables import INDEPENDENT, REPLICATED, ordinary_table, replicated_table
from measuring import Row

import discrim

TABLES = 100
# A 95% interval lies above the truth in 2.5% of tables, even when the specimens are given.
MOST_FLATTERED = 0.025
MOST_GROUPED = 0.02
GROUPING_NOTICES = ("grouped_by", "copies", "new_site", "new_stem", "drift")


def share(case, found, most, peer=""):
    met = np.mean(found) <= most
    return Row(case, f"{sum(found)} of {len(found)}", peer, target=f"≤ {most:.1%}", met=met)


def is_flattered(result, new_rows):
    truth = result.model.score(new_rows.drop("y"), new_rows["y"])
    return result.summary.accuracy_low > truth


def grouping():
    """Groups and copies"""
    yield (
        "A headline is flattered if its whole interval lies above the accuracy on new specimens. "
        "The peer is the same analysis with the specimens given as `groups` or, for exact copies, "
        "with the copies removed."
    )
    for kind in REPLICATED:
        ours, given = [], []
        for seed in range(TABLES):
            table, specimens, new_rows = replicated_table(kind, seed)
            ours.append(is_flattered(discrim.analyze(table, "y"), new_rows))
            told = table.select(new_rows.columns).with_columns(specimen=pl.Series(specimens))
            if told.is_duplicated().any():
                peer_result = discrim.analyze(
                    told.drop("specimen").unique(maintain_order=True), "y"
                )
            else:
                peer_result = discrim.analyze(told, "y", groups="specimen")
            given.append(is_flattered(peer_result, new_rows))
        peer = f"{sum(given)} of {TABLES}"
        yield share(f"flattered, with specimens told by {kind}", ours, MOST_FLATTERED, peer)
    for make in INDEPENDENT:
        found = []
        for seed in range(TABLES):
            table = ordinary_table(make, seed)
            result = discrim.analyze(table, "y", numeric=table.columns[: table.columns.index("y")])
            codes = " ".join(notice.code for notice in result.notices)
            found.append(any(code in codes for code in GROUPING_NOTICES))
        case = f"independent rows grouped or doubted: {make.__name__.replace('_', ' ')}"
        yield share(case, found, MOST_GROUPED)
