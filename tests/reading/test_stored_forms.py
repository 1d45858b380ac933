"""What a file's own form says: labelled codes, precision, encoding, and the kind of weights."""

import gzip
import os
import struct

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest
from support import DATA, blob_table, close

import discrim
from discrim import DiscrimError
from discrim.base.files import Stamp
from discrim.data.tables.non_answers import codes_off_the_scale
from discrim.data.tables.sas import read_sas7bdat

TABLE = blob_table(90)


def notice_text(result):
    return " ".join(map(str, result.notices))


@pytest.mark.parametrize(
    ("values", "gaps", "unlabelled"),
    [
        ([], [-9, -2, -1], range(101)),
        ([], [999], range(40, 60)),
        ([], [0], range(150, 190)),
        ([], [98, 99], range(18, 90)),
        ([], [-99, 99], range(-3, 4)),
        ([0], [99], range(1, 11)),
        ([0, 100], [-2, 998, 999], range(40, 60)),
        ([1, 9], [], range(2, 7)),
        ([1, 5], [8, 9], [2, 3, 4]),
        ([-3, 3], [-9], range(-2, 3)),
        ([-5, 5], [], range(4)),
        ([89], [], range(18, 86)),
        ([1, 2, 3, 4, 5], [-1, 9], []),
        ([1, 2, 3, 4, 5, 6, 7], [9], []),
        ([1, 2], [7, 8, 9], []),
        ([1, 2], [-3, -2, -1], []),
        ([0, 1], [99], []),
        ([1, 2, 3, 6], [77, 88], []),
        ([-2, -1, 0, 1, 2], [-9, 9], []),
        ([-1, 1], [], []),
        ([1, 2, 3, 11, 12, 13], [], []),
        ([0, 1, 2, 4, 8], [], []),
        ([0, 10, 100], [], []),
    ],
)
def test_a_labelled_code_is_a_gap_by_where_it_lies(values, gaps, unlabelled):
    labelled = list(map(str, [*values, *gaps]))
    assert codes_off_the_scale(labelled, [*labelled, *map(str, unlabelled)]) == list(map(str, gaps))


@pytest.mark.parametrize("ending", ["dta", "parquet"])
def test_single_precision_is_kept(ending, tmp_path):
    parts = (50 + 10 * TABLE.iloc[:, :3]).round(1)
    table = parts.assign(total=parts.sum(axis=1)).astype("float32").assign(y=TABLE["y"])
    table.loc[3, "x0"] = 999.9
    path = tmp_path / f"a.{ending}"
    table.to_stata(path, write_index=False) if ending == "dta" else table.to_parquet(path)
    result = discrim.analyze(path, "y", missing_values="999.9,-77,n.d.")
    assert result.summary.rows == 89
    assert "redundant: total" in notice_text(result)
    assert "had no effect: -77, n.d.." in notice_text(result)


@pytest.mark.parametrize("version", [114, 117])
@pytest.mark.parametrize(("label", "encoding"), [("健康人群", "gbk"), ("très élevé", "cp1252")])
def test_the_encoding_of_an_old_stata_file(version, label, encoding, tmp_path):
    stored = label.encode(encoding).decode("latin-1")
    table = TABLE.assign(y=TABLE["y"].replace("c0", stored).astype("category"))
    table.to_stata(tmp_path / "a.dta", write_index=False, version=version)
    result = discrim.analyze(tmp_path / "a.dta", "y")
    assert label in result.model.classes_
    assert "does not say how its text is encoded" in notice_text(result)


def test_sas_rows_are_read_in_their_place_or_refused(tmp_path):
    content = gzip.decompress((DATA / "herds.sas7bdat.gz").read_bytes())
    # The file's two dates are zero, which is 1960. On Windows pyreadstat needs one after 1970.
    content = content[:164] + struct.pack("<2d", 2e9, 2e9) + content[180:]
    start = content.index(struct.pack("<d", 25))
    stop = start + 36 * 32

    def first_rows(padding, first_value):
        rows = padding + struct.pack("<d", first_value) + content[start + 8 : stop]
        path = tmp_path / "a.sas7bdat"
        path.write_bytes(content[: start - 4] + rows.ljust(stop - start + 4) + content[stop:])
        return read_sas7bdat(str(path), "a", output_format="polars")[0].rows()[:2]

    for padding in (b"\x10z1\x02", b""):  # As SAS 9.0 writes, and as Stat/Transfer does.
        assert first_rows(padding, 25.1) == [(25.1, 11, 15, 1), (21, 18, 21, 1)]
    with pytest.raises(DiscrimError, match="garbage"):  # ReadStat takes the zeros for padding.
        first_rows(b"", 25.0)


def test_the_kind_of_weights_is_said_and_spss_has_only_frequencies(tmp_path):
    whole = TABLE.assign(w=np.arange(90.0) % 5 + 1)
    mixed = whole.assign(w=[1.5, *whole["w"][1:]])
    pyreadstat.write_sav(mixed, str(path := tmp_path / "a.sav"))
    content = bytearray(path.read_bytes())
    struct.pack_into("<i", content, 76, 6)
    path.write_bytes(content)
    for source, options, kind, n in [
        (whole, {"weights": "w"}, "frequencies", 270),
        (mixed, {"weights": "w"}, "sampling weights", 90),
        (mixed, {"weights": "w", "convention": "spss"}, "frequencies", 270.5),
        (path, {}, "frequencies", 270.5),
        (path, {"folds": 5, "independent_rows": True}, "frequencies", 270.5),
    ]:
        result = discrim.analyze(source, "y", **options)
        assert f"were taken as {kind}" in notice_text(result)
        assert f"by w, as {kind}" in " ".join(result.text(full=True).split())
        close(result.summary.rows, n)
        close(result.metrics["held_out"].confusion.sum(), n)
        if kind == "frequencies":
            close(result.tables["univariate"]["df2"], n - 3)


def test_a_model_takes_the_table_that_it_was_fitted_to(tmp_path):
    table = TABLE.rename(columns={"x0": "Weight "}).assign(k=["smoker", "smoker.", "never"] * 30)
    table.to_csv(tmp_path / "a.csv", index=False)
    result = discrim.analyze(tmp_path / "a.csv", "y", categorical="k", label_case="merge")
    assert result.model.predict(table).tolist() == result.predictions["predicted"].to_list()


@pytest.mark.parametrize("target", ["length", "north", "site"])
def test_classes_in_the_headers_are_to_be_stacked(target):
    table = pl.DataFrame({"id": list("abc"), "length.north": [1, 2, 3], "length.south": [2, 3, 5]})
    with pytest.raises(DiscrimError, match="one below another"):
        discrim.analyze(table, target)
    with pytest.raises(DiscrimError, match="Did you mean: grade"):
        discrim.analyze(pd.DataFrame({"a.x": [1, 2], "a.y": [2, 3], "grade": [1, 2]}), "grad")


def test_only_a_change_of_content_counts(tmp_path):
    (path := tmp_path / "a.csv").write_text("a,b\n1,2\n")
    stamp = Stamp.of(path, "a.csv")
    path.chmod(0o600)
    stamp.check()
    path.write_text("a,b\n1,3\n")
    os.utime(path, ns=(stamp.modified_ns, stamp.modified_ns))
    with pytest.raises(DiscrimError, match="has changed"):
        stamp.check()
