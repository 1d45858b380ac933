"""Streaming and Dask, at small sizes with small pieces, against the same rows in memory."""

import errno
import os
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.base import clone
from support import blob_table, blobs, close

import discrim
from discrim.base import progress
from discrim.base.cluster import _Chain
from discrim.base.parts import Parts
from discrim.data import column_scan, dataset
from discrim.data.tables import reading, text, typed
from discrim.data.tables import table as table_module
from discrim.validation import tally

TABLE = blob_table(3000, 5, 4, gap=0.6).sort_values("y", kind="stable", ignore_index=True)
TABLE["y"] = TABLE["y"].replace("c3", "末类")
TABLE.loc[[5, 2500], "x1"], TABLE.loc[[7, 1500], "y"] = None, None
TABLE["subject"] = [f"s{at % 300}\n(left)" for at in range(3000)]


@pytest.fixture
def small_pieces(monkeypatch):
    monkeypatch.setattr(text, "PIECE_BYTES", 30_000)
    monkeypatch.setattr(typed, "piece_rows", lambda width: 450)
    monkeypatch.setattr(column_scan, "MEMORY_BYTES", 20_000)
    monkeypatch.setattr(reading, "MOST_HELD_BYTES", 0)
    assert table_module.piece_rows(7) > 3000


def assert_same(found, expected, row_shift=0):
    assert found.tables.keys() == expected.tables.keys()
    # The others name files and rows.
    for key in found.tables.keys() - {
        "cases",
        "settings",
        "misclassified",
        "unlabelled",
        "atypical",
    }:
        ours, theirs = (
            each.tables[key].drop("file", "row", "id", strict=False) for each in (found, expected)
        )
        assert_frame_equal(ours, theirs, rel_tol=1e-10, abs_tol=1e-10)
    assert_frame_equal(
        found.predictions[:, 7:], expected.predictions[:, 7:], rel_tol=1e-10, abs_tol=1e-10
    )
    if row_shift is not None:
        assert found.tables["misclassified"]["row"].equals(
            expected.tables["misclassified"]["row"] + row_shift
        )


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"method": "quadratic"},
        {"method": "distance", "validate": "holdout"},
        {"method": "fisher", "components": 2, "repeats": 2},
        {"stepwise": True},
        {"groups": "subject"},
        {"shrinkage": "auto"},
        {"method": "quadratic", "pooling": "auto", "folds": 3},
    ],
    ids=str,
)
def test_a_streamed_gbk_file_equals_memory(options, small_pieces, tmp_path):
    TABLE.to_csv(tmp_path / "a.csv", index=False, encoding="gbk")
    streamed = discrim.analyze(tmp_path / "a.csv", "y", **options)
    assert not streamed._outcome.predictions.cases.resident
    assert_same(streamed, discrim.analyze(TABLE, "y", **options), 1)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "parts").mkdir()
    for at, (start, stop) in enumerate([(0, 1200), (1200, 1200), (1200, 3000)]):
        TABLE[start:stop].iloc[:, :: -1 if at else 1].to_parquet(
            tmp_path / "parts" / f"{at}.parquet", index=False
        )
    return tmp_path / "parts"


def test_a_folder_equals_memory(small_pieces, folder, tmp_path):
    found = discrim.analyze(folder, "y")
    assert_same(found, discrim.analyze(TABLE, "y"), None)
    assert found.tables["unlabelled"]["row"].to_list() == [8, 301]
    found.save_predictions(tmp_path / "out.parquet")
    assert pl.read_parquet(tmp_path / "out.parquet").equals(found.predictions)


def test_ill_conditioned_rows_are_read_twice_when_streamed(small_pieces, tmp_path):
    table = TABLE.assign(x4=TABLE["x0"] + 1e-6 * TABLE["x4"])
    table.to_csv(tmp_path / "a.csv", index=False)
    found, expected = (
        discrim.analyze(each, "y", folds=5).predictions for each in (tmp_path / "a.csv", TABLE)
    )
    close(found["posterior_c0"].fill_null(0), expected["posterior_c0"].fill_null(0), 1e-7)
    assert found["validated"].equals(expected["validated"])


def test_a_bad_cell_in_the_last_row_is_named(small_pieces, tmp_path):
    (tmp_path / "a.csv").write_text(
        TABLE.to_csv(index=False) + "1,2,oops,4,5,c0,s\n", encoding="utf-8", newline=""
    )
    with pytest.raises(
        discrim.DiscrimError, match="'x2' should hold numbers, but row 3002 has 'oops'"
    ):
        discrim.analyze(tmp_path / "a.csv", "y")


def test_a_streamed_study_equals_memory(small_pieces, tmp_path):
    frames = [TABLE[start::3].reset_index(drop=True) for start in range(3)]
    paths = [tmp_path / f"{number}.csv" for number in range(3)]
    for table, path in zip(frames, paths, strict=True):
        table.to_csv(path, index=False)
    options = {"folds": 4, "groups": "subject"}
    found = discrim.analyze(paths[0], "y", test=paths[1:], **options).tables
    expected = discrim.analyze(frames[0], "y", test=frames[1:], **options).tables
    for key in ("metrics", "roc", "cohorts"):
        assert_frame_equal(found[key], expected[key], rel_tol=1e-10, abs_tol=1e-10)


def test_a_method_that_gathers_says_so_first(folder, monkeypatch):
    monkeypatch.setattr(dataset, "MOST_GATHERED_BYTES", 1000)
    with pytest.raises(discrim.DiscrimError, match="density needs all the samples"):
        discrim.analyze(folder, "y", method="density")


def test_sampled_roc_says_so_and_counts_stay_exact(monkeypatch):
    table = blob_table(12_000, gap=0.6)
    exact = discrim.analyze(table, "y")
    monkeypatch.setattr(tally, "_MOST_SAMPLED_ROWS", 3000)
    sampled = discrim.analyze(table, "y")
    assert sampled.tables["confusion"].equals(exact.tables["confusion"])
    close(sampled.tables["roc"]["auc"], exact.tables["roc"]["auc"], 0.02)
    assert "The ROC analysis uses about" in sampled.text(full=True).replace("\n", " ")


@pytest.mark.parametrize("name", ["out.csv", "out.parquet", "out.xlsx"])
@pytest.mark.parametrize(
    ("failure", "raised"),
    [
        (KeyboardInterrupt(), KeyboardInterrupt),
        (OSError(errno.ENOSPC, "No space left on device"), discrim.DiscrimError),
    ],
    ids=["ctrl-c", "full"],
)
def test_a_failed_write_leaves_the_earlier_file(
    name, failure, raised, small_pieces, folder, tmp_path
):
    result = discrim.analyze(folder, "y")
    (tmp_path / name).write_text("earlier")
    frames = result._outcome.predictions.frames

    def failing(translator):
        yield next(frames(translator))
        raise failure

    object.__setattr__(result._outcome.predictions, "frames", failing)
    with pytest.raises(raised):
        result.save_predictions(tmp_path / name)
    assert (tmp_path / name).read_text() == "earlier"
    assert sorted(path.name for path in tmp_path.iterdir()) == [name, "parts"]


@pytest.mark.parametrize(
    ("column", "cell"), [("x0", "=1+1"), ("x1", "-5 €"), ("unused", "-SUM(A1)")]
)
def test_a_formula_in_a_late_piece_of_numbers_stays_text(column, cell, small_pieces, tmp_path):
    table = blob_table(3000, 3, 3).assign(unused=-1.5).round(4).astype(str)
    table.loc[2900, column] = cell
    table.to_csv(tmp_path / "new.csv", index=False)
    model = discrim.analyze(blob_table(300, 3, 3), "y").model

    result = discrim.predict(model, tmp_path / "new.csv", missing_values="=1+1")
    result.save_predictions(tmp_path / "out.csv")

    table.loc[2900, column] = f"'{cell}"
    written = pd.read_csv(tmp_path / "out.csv", dtype=str, encoding="utf-8-sig")
    assert written[table.columns].to_numpy().tolist() == table.to_numpy().tolist()


def test_overlapped_parts_come_in_order_and_fail_at_the_first_fault():
    made = []

    def make(index):
        made.append(index)
        if index >= 5:
            raise ValueError(index)
        return index

    parts = iter(Parts(make, 100).overlapped())
    assert [next(parts) for _ in range(5)] == [0, 1, 2, 3, 4]
    with pytest.raises(ValueError, match="5"):
        next(parts)
    assert max(made) <= 6


def test_progress_moves_through_the_stages(small_pieces, folder):
    seen = []
    with progress.listening(lambda stage, share: seen.append((stage, share))):
        discrim.analyze(folder, "y")
    assert list(dict.fromkeys(stage for stage, _ in seen)) == [
        "read",
        "fit",
        "validate",
        "classify",
        "tables",
    ]
    assert max(share for stage, share in seen if stage == "read") > 0.8


@pytest.fixture(scope="module")
def client():
    distributed = pytest.importorskip("distributed")
    cluster = distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, silence_logs=50
    )
    with cluster, distributed.Client(cluster) as client:
        yield client


ON_DASK = [
    discrim.LinearDiscriminant(),
    discrim.LinearDiscriminant(shrinkage="auto"),
    discrim.QuadraticDiscriminant(),
    discrim.DistanceDiscriminant(),
    discrim.FisherDiscriminant(1),
]


@pytest.mark.parametrize("model", ON_DASK, ids=repr)
def test_dask_arrays_with_empty_and_one_class_partitions(model, client):
    import dask.array as da

    X, y = blobs(900)
    X, y = X[np.argsort(y)], np.sort(y)
    weights = np.arange(900) % 3 + 1
    lazy = da.from_array(X, chunks=((100, 0, 3, 497, 0, 300), (2, 2)))
    expected, found = (
        clone(model).fit(X, y, weights),
        clone(model).fit(lazy, da.from_array(y, 400), weights),
    )
    assert isinstance(found.predict(lazy), da.Array)
    close(found.decision_function(lazy).compute(), expected.decision_function(X), 1e-10)
    held_out, in_memory = (
        discrim.cross_validate(model, lazy, y),
        discrim.cross_validate(model, X, y),
    )
    close(held_out.scores.compute(), in_memory.scores, 1e-10)
    close(held_out.metrics.confusion, in_memory.metrics.confusion)


def test_dask_frames(client):
    import dask.dataframe as dd

    table = TABLE.dropna().drop(columns="subject")
    lazy = dd.from_pandas(table, npartitions=6)
    lazy, table = lazy[lazy["y"] != "c1"], table[table["y"] != "c1"]
    found = discrim.LinearDiscriminant().fit(lazy.drop(columns="y"), lazy["y"])
    expected = discrim.LinearDiscriminant().fit(table.drop(columns="y"), table["y"])
    close(found.predict_proba(lazy).compute(), expected.predict_proba(table), 1e-10)
    assert (found.predict(lazy).compute() == expected.predict(table)).all()
    with pytest.raises(discrim.DiscrimError, match="needs all rows in memory"):
        discrim.DensityDiscriminant().fit(lazy.drop(columns="y"), lazy["y"])


@pytest.mark.parametrize("options", [{}, {"stepwise": True, "method": "quadratic"}], ids=str)
def test_files_on_a_scheduler(options, client, small_pieces, tmp_path):
    TABLE.to_csv(tmp_path / "a.csv", index=False)
    found = discrim.analyze(tmp_path / "a.csv", "y", scheduler=client.scheduler.address, **options)
    assert_same(found, discrim.analyze(TABLE, "y", **options), 1)


def test_a_worker_killed_during_the_fit(client, tmp_path):
    import dask.array as da

    X, y = blobs(2000)
    marker = str(tmp_path / "killed")

    def dying_once(block):
        if len(block) == 300:
            try:
                os.mkdir(marker)  # noqa: PTH102
            except FileExistsError:
                return block
            os._exit(1)
        return block

    lazy = da.from_array(X, chunks=((500, 500, 300, 700), 4)).map_blocks(dying_once, meta=X[:0])
    found = discrim.LinearDiscriminant().fit(lazy, y)
    assert (tmp_path / "killed").exists()
    close(found.predict_proba(X), discrim.LinearDiscriminant().fit(X, y).predict_proba(X), 1e-10)


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_a_streamed_file_that_has_changed_is_refused_by_name(suffix, small_pieces, tmp_path):
    path = tmp_path / f"big{suffix}"
    write = getattr(pd.DataFrame, f"to_{suffix[1:]}")
    write(TABLE, path, index=False)
    result = discrim.analyze(path, "y")
    write(TABLE[::-1], path, index=False)
    with pytest.raises(discrim.DiscrimError, match=f"big{suffix} has changed"):
        result.save_predictions(tmp_path / "out.csv")
    assert not (tmp_path / "out.csv").exists()


def test_our_own_client_is_closed_even_after_a_refusal(client, tmp_path):
    def open_clients():
        return [each for each in type(client)._instances if each.status == "running"]

    TABLE.to_csv(tmp_path / "t.csv", index=False)
    before, address = open_clients(), client.scheduler.address
    result = discrim.analyze(tmp_path / "t.csv", "y", scheduler=address)
    assert open_clients() == before
    assert result.predictions.height == len(TABLE)
    with pytest.raises(discrim.DiscrimError):
        discrim.analyze(tmp_path / "t.csv", "x0", scheduler=address)
    assert open_clients() == before


def test_a_worker_passes_on_its_functions_as_they_came():
    pytest.importorskip("cloudpickle")
    cache = {}
    sent = pickle.dumps(_Chain([lambda part: cache.setdefault(part, 2 * part)]))
    received = pickle.loads(sent)
    assert received.on(21, [()]) == 42
    assert pickle.dumps(received) == sent


@pytest.mark.parametrize(
    "options",
    [
        {"weights": "w", "categorical": "soil"},
        {"missing": "estimate", "folds": 2},
        {"missing": "median", "transform": "log", "folds": 2},
    ],
    ids=str,
)
def test_a_scheduler_takes_steps_and_more_rows_than_are_sampled(options, client, tmp_path):
    table = blob_table(7000, 4, gap=0.6).assign(w=np.arange(7000) % 2 + 0.5)
    table["soil"] = np.where(np.arange(7000) % 5, "clay", "sand")
    table.loc[::50, "x1"] = np.nan
    table.to_parquet(tmp_path / "a.parquet")
    found = discrim.analyze(
        tmp_path / "a.parquet", "y", scheduler=client.scheduler.address, **options
    )
    close(found.summary.accuracy, discrim.analyze(table, "y", **options).summary.accuracy)
