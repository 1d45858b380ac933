"""Files of 4 GB, streamed and on a Dask cluster. It needs about 10 GB of scratch space."""

import os
import tempfile
import time
from pathlib import Path

import pyarrow.parquet
from measuring import DISCRIM, Row, duration, megabytes, process, table, versus, within

import discrim

PIECE_ROWS = 500_000
LARGE_BYTES = 4.1e9


def write(path, pieces):
    """No piece repeats another, or the analysis would rightly hold the copies out together."""
    frames = (table(PIECE_ROWS, 20, 4, seed) for seed in range(pieces))
    if path.suffix == ".parquet":
        with pyarrow.parquet.ParquetWriter(path, table(9, 20, 4).to_arrow().schema) as writer:
            for frame in frames:
                writer.write_table(frame.to_arrow())
        return
    with path.open("wb") as stream:
        for at, frame in enumerate(frames):
            frame.write_csv(stream, include_header=not at, float_precision=5)


def large_files():
    """Files larger than memory (20 columns, with the HTML report)"""
    with tempfile.TemporaryDirectory() as scratch:
        for path in (Path(scratch, "data.csv"), Path(scratch, "data.parquet")):
            command = [
                *DISCRIM,
                "analyze",
                path,
                "--target",
                "y",
                "--out",
                Path(scratch, "report.html"),
            ]
            write(path, 1)
            tenth = int(LARGE_BYTES / 10 / path.stat().st_size) + 1
            write(path, tenth)
            small = process(command)[0]
            write(path, 10 * tenth)
            seconds, peak = process(command)
            rows = 10 * tenth * PIECE_ROWS
            case = f"{path.stat().st_size / 1e9:.1f} GB of {path.suffix[1:]}, {rows:,} rows"
            yield within(f"{case}: peak memory", peak, 1e9, megabytes)
            yield Row(
                f"{case}: time, against a tenth of the rows",
                duration(seconds),
                duration(small),
                f"{seconds / small:.1f} times",
                "≤ 11 times",
                seconds <= 11 * small,
            )
            path.unlink()
        write(path, 12)
        yield cluster(path)


def cluster(path):
    from distributed import LocalCluster

    def seconds(**options):
        start = time.perf_counter()
        discrim.analyze(path, "y", **options)
        return time.perf_counter() - start

    streamed = min(seconds() for _ in range(2))
    # As docs/large-data.md advises, since Dask's own MALLOC_TRIM_THRESHOLD_ of 65536 makes
    # blockwise arithmetic about twice as slow. The workers inherit these.
    os.environ |= {
        "MALLOC_TRIM_THRESHOLD_": str(128 << 20),
        "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    }
    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, silence_logs=50
    ) as local:
        warm = min(seconds(scheduler=local.scheduler_address) for _ in range(3))
    return versus(
        "6,000,000 rows of Parquet on two warm workers, against streaming", warm, streamed, 1 / 1.5
    )
