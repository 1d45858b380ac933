"""Writes the simulated tables in examples/, each in English and in Chinese.

    python tools/simulate_examples.py

No figure here is a measurement. The sizes, units and spreads are only of the order that such
studies report, so that a reader of the guides recognises the table.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

# NumPy promises that RandomState's numbers never change; it makes no such promise for Generator.
from numpy.random import RandomState

EXAMPLES = Path(__file__).resolve().parent.parent / "examples"

# The headers and labels of the Chinese twins. Symbols such as AST and M001 stay as they are.
CHINESE = {
    "site": "编号",
    "stress": "切向应力",
    "compressive": "抗压强度",
    "tensile": "抗拉强度",
    "stress_ratio": "应力系数",
    "brittleness": "脆性系数",
    "energy_index": "弹性能量指数",
    "grade": "岩爆等级",
    "none": "无",
    "weak": "轻微",
    "moderate": "中等",
    "strong": "强烈",
    "patient": "患者编号",
    "age": "年龄",
    "BMI": "体重指数",
    "platelets": "血小板",
    "albumin": "白蛋白",
    "fibrosis": "肝纤维化",
    "yes": "有",
    "no": "无",
    "subject": "编号",
    "group": "组别",
    "case": "病例",
    "control": "对照",
    "bottle": "瓶号",
    "oil": "油品",
    "peanut": "花生油",
    "rapeseed": "菜籽油",
    "soybean": "大豆油",
}


def numbered(prefix: str, count: int) -> list[str]:
    """Return the names of `count` things, such as P001, P002."""
    return [f"{prefix}{number:03}" for number in range(1, count + 1)]


def rock_grades(random: RandomState) -> pd.DataFrame:
    """Return 120 tunnel sites in four grades of rockburst, and three sites with no grade.

    Two of the six indices are ratios of three others, which is why such theses use PCA.
    """
    grades = ["none", "weak", "moderate", "strong"]
    graded = random.permutation(np.repeat([0, 1, 2, 3], [24, 32, 40, 24]))
    ungraded = [0, 1.5, 3]  # The second lies between two grades.
    severity = np.concatenate([graded, ungraded])

    def index(lowest: float, step: float, spread: float) -> np.ndarray:
        return lowest + step * severity + random.normal(0, spread, len(severity))

    compressive = index(95, step=16, spread=18)
    stress_ratio = index(0.22, step=0.15, spread=0.07)
    brittleness = index(26, step=-3, spread=3.5)
    energy_index = index(2.2, step=1.3, spread=0.65)
    return pd.DataFrame(
        {
            "site": numbered("R", len(severity)),
            "stress": (compressive * stress_ratio).round(1),
            "compressive": compressive.round(1),
            "tensile": (compressive / brittleness).round(2),
            "stress_ratio": stress_ratio.round(2),
            "brittleness": brittleness.round(1),
            "energy_index": energy_index.round(2),
            "grade": [grades[grade] for grade in graded] + [""] * len(ungraded),
        }
    )


def liver_patients(
    random: RandomState, prefix: str, *, n_ill: int, n_well: int, severity: float
) -> pd.DataFrame:
    """Return one hospital's patients, with and without liver fibrosis.

    `severity` scales the difference between the two, so a lower one makes diagnosis harder.
    """
    ill = random.permutation(np.repeat([True, False], [n_ill, n_well]))
    effect = severity * ill
    enzymes = random.normal(0, 0.25, len(ill))  # AST and ALT rise and fall together.
    return pd.DataFrame(
        {
            "patient": numbered(prefix, len(ill)),
            "age": random.normal(47 + 6 * effect, 10).clip(18).round().astype(int),
            "BMI": random.normal(25 + 0.5 * effect, 3).round(1),
            "AST": random.lognormal(3.5 + 0.3 * effect + enzymes, 0.2).round().astype(int),
            "ALT": random.lognormal(3.7 + 0.1 * effect + enzymes, 0.25).round().astype(int),
            "platelets": random.normal(225 - 55 * effect, 48).round().astype(int),
            "albumin": random.normal(44 - 2.5 * effect, 3.4).round(1),
            "fibrosis": np.where(ill, "yes", "no"),
        }
    )


def metabolites(random: RandomState) -> pd.DataFrame:
    """Return the peak areas of 80 metabolites in 30 cases and 30 controls.

    Only M001 to M008 differ between the groups. The faintest peaks are empty, as an instrument
    leaves those under its limit of detection.
    """
    n_metabolites = 80
    n_pathways = 4
    limit_of_detection = 40
    is_case = np.repeat([True, False], 30)

    log_fold_changes = np.zeros(n_metabolites)
    log_fold_changes[:8] = [0.8, -0.75, 0.7, 0.65, -0.6, 0.55, -0.5, 0.45]
    levels = random.uniform(4.5, 9, n_metabolites)
    pathways = random.normal(0, 1, (len(is_case), n_pathways))
    loadings = random.normal(0, 0.13, (n_pathways, n_metabolites))
    log_means = levels + np.outer(is_case, log_fold_changes) + pathways @ loadings
    areas = pd.DataFrame(random.lognormal(log_means, 0.4), columns=numbered("M", n_metabolites))

    detected = areas.round().astype("Int64").where(areas >= limit_of_detection)
    subjects = pd.DataFrame(
        {"subject": numbered("S", len(is_case)), "group": np.where(is_case, "case", "control")}
    )
    return subjects.join(detected)


def oil_spectra(random: RandomState) -> pd.DataFrame:
    """Return near-infrared spectra of three oils: twelve bottles of each, scanned three times.

    Each scan has its own offset and scale, as scattered light gives it.
    """
    n_scans = 3
    wavelengths = np.arange(1100, 1900, 10)
    centres = np.array([1165, 1210, 1390, 1415, 1665, 1720, 1760, 1830])
    bands = np.exp(-0.5 * ((wavelengths - centres[:, None]) / 24) ** 2)
    band_heights = {
        "peanut": [0.100, 0.420, 0.200, 0.220, 0.100, 0.900, 0.720, 0.250],
        "rapeseed": [0.110, 0.412, 0.200, 0.220, 0.118, 0.900, 0.700, 0.250],
        "soybean": [0.126, 0.404, 0.200, 0.220, 0.124, 0.880, 0.704, 0.250],
    }
    oils = np.repeat(list(band_heights), 12)

    rows = []
    for bottle, oil in zip(numbered("B", len(oils)), oils, strict=True):
        pure = random.normal(band_heights[oil], 0.007) @ bands
        for _ in range(n_scans):
            offset = random.normal(0.2, 0.03)
            scale = random.normal(1, 0.06)
            scan = random.normal(offset + scale * pure, 0.001)
            rows.append([bottle, str(oil), *scan.round(4)])
    return pd.DataFrame(rows, columns=["bottle", "oil", *map(str, wavelengths)])


def example_files() -> Iterator[tuple[str, bytes]]:
    """Yield each file's name and content."""
    tables = {
        "rock_grades": rock_grades(RandomState(1)),
        "liver": liver_patients(RandomState(2), "P", n_ill=80, n_well=160, severity=1),
        "liver_external": liver_patients(RandomState(3), "E", n_ill=45, n_well=105, severity=0.85),
        "metabolites": metabolites(RandomState(4)),
        "oil_spectra": oil_spectra(RandomState(5)),
    }
    for name, table in tables.items():
        yield f"{name}.csv", table.to_csv(index=False, lineterminator="\n").encode()
        twin = table.rename(columns=CHINESE).replace(CHINESE)
        # Excel takes a CSV file for UTF-8 only if it begins with a byte-order mark.
        yield f"{name}_zh.csv", twin.to_csv(index=False, lineterminator="\n").encode("utf-8-sig")


if __name__ == "__main__":
    for file_name, content in example_files():
        (EXAMPLES / file_name).write_bytes(content)
