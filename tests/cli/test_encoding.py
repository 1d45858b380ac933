"""What a file or a pipe gets, when the system's own encoding is not UTF-8."""

import os
import subprocess
import sys

import pytest
from support import EXAMPLES


def run_discrim(system_encoding, target):
    command = [sys.executable, "-m", "discrim", "analyze", EXAMPLES / "wine_zh.csv"]
    environment = os.environ | {"PYTHONIOENCODING": system_encoding}
    return subprocess.run([*command, "--target", target], env=environment, capture_output=True)


@pytest.mark.parametrize(
    ("system_encoding", "written"), [("cp1252", "utf-8"), ("cp932", "utf-8"), ("gbk", "gbk")]
)
def test_chinese_stays_chinese(system_encoding, written):
    assert "琴酒" in run_discrim(system_encoding, "种类").stdout.decode(written)
    assert "类别" in run_discrim(system_encoding, "类别").stderr.decode(written)
