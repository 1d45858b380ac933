"""Text pasted into the grids of typed means: placed by its names, and read as a table's cells."""

import pytest

from discrim.base.messages import DiscrimError
from discrim.web.app import create_app
from discrim.web.jobs import JobQueue
from discrim.web.pasting import Place, read_paste

VARIABLES = ["length", "wing"]


def pasted(text, grid, row=0, column=0, variables=VARIABLES, classes=("A", "B")):
    """Return the text of each cell that the paste sets, by grid, row and column."""
    return read_paste(text, Place(grid, row, column), variables, classes).cells


def matrix(cells, grid):
    places = [place for place in cells if place.grid == grid and min(place[1:]) >= 0]
    n_rows = max(place.row for place in places) + 1
    n_columns = max(place.column for place in places) + 1
    return [[cells.get((grid, i, j)) for j in range(n_columns)] for i in range(n_rows)]


@pytest.mark.parametrize(
    "text",
    [
        "\twing\tlength\r\nwing\t4\t2\r\nlength\t2\t9\r\n",  # As Excel and WPS copy it.
        "wing\tlength\r\n4\t2\r\n2\t9\r\n",
        "wing\t4\t2\nlength\t2\t9",
        "\tlength\twing\nwing\t2\t4\nlength\t9\t2",
        "Wing LENGTH\nwing 4 2\nlength 2 9",
        "S,wing,length\nwing,4,2\nlength,2,9",
        "9;2\n2;4",
        "9，2\n2，4",
        "9, 2\n2, 4",
        "class\tn\tvariable\twing\tlength\nA\t9\twing\t4\t2\nA\t9\tlength\t2\t9",
    ],
)
def test_a_covariance_is_placed_by_its_names(text):
    assert matrix(pasted(text, "common"), "common") == [["9", "2"], ["2", "4"]]


def test_a_reordered_triangle_stays_half_of_the_matrix():
    cells = pasted("\twing\tlength\nwing\t4\nlength\t2\t9", "own1")
    assert matrix(cells, "own1") == [["9", "2"], ["", "4"]]


@pytest.mark.parametrize(
    "text",
    [
        "class\tn\twing\tlength\r\nB\t12\t6\t8\r\nA\t10\t5\t6\r\n",
        "wing\t样本量\tlength\t种类\n5\t10\t6\tA\n6\t12\t8\tB",
    ],
)
def test_a_class_or_count_column_is_no_variable(text):
    cells = pasted(text, "mean")
    assert matrix(cells, "mean") == [["6", "5"], ["8", "6"]]
    assert matrix(cells, "count") == [["10"], ["12"]]
    assert len(cells) == 6


def test_means_name_the_empty_grids():
    text = '类别\t"body\r\nlength"\t"wing ""B"""\r\n1\t6\t5\r\n2\t8\t6\r\n3\t7\t7\r\n'
    cells = pasted(text, "mean", variables=["", ""], classes=["", ""])
    assert [cells["mean", -1, column] for column in (0, 1)] == ["body length", 'wing "B"']
    assert [cells["mean", row, -1] for row in range(3)] == ["1", "2", "3"]
    assert matrix(cells, "mean") == [["6", "5"], ["8", "6"], ["7", "7"]]


def test_means_may_lie_in_columns():
    cells = pasted("\tB\tA\nwing\t6\t5\nlength\t8\t6", "mean")
    assert matrix(cells, "mean") == [["6", "5"], ["8", "6"]]


def test_a_sample_is_placed_by_its_header_without_its_class():
    paste = read_paste(
        "class\tid\twing\tlength\n1\t17\t5.6\t7.2", Place("sample", 2, 0), VARIABLES, []
    )
    assert paste.cells == {
        ("sample", 2, -1): "17",
        ("sample", 2, 0): "7.2",
        ("sample", 2, 1): "5.6",
    }
    assert any("class" in str(notice) for notice in paste.notices)


def test_numbers_may_be_names():
    cells = pasted("410\t400\n2\t1", "sample", variables=["400", "410"])
    assert matrix(cells, "sample") == [["1", "2"]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("6,5\t5\r\n8\t6,25\r\n", [["6.5", "5"], ["8", "6.25"]]),
        ("6,5 5,5", [["6.5", "5.5"]]),
        ("6,5;1.250", [["6.5", "1250"]]),
        ("6,5\r\n7,5\r\n", [["6.5"], ["7.5"]]),
        ("85,000\t1.5", [["85000", "1.5"]]),
        ("1.5,2.5", [["1.5", "2.5"]]),
        ("1,2,3", [["1", "2", "3"]]),
        ("1/3\t-2", [["1/3", "-2"]]),
    ],
)
def test_a_comma_in_a_number_does_not_split_it(text, expected):
    assert matrix(pasted(text, "mean"), "mean") == expected


@pytest.mark.parametrize("text", ["6,5", "6,5\r\n", "85,000", "body length", ""])
def test_one_value_is_left_to_the_browser(text):
    assert read_paste(text, Place("mean", 0, 0), VARIABLES, []) is None


@pytest.mark.parametrize(
    ("text", "grid", "words"),
    [
        ("wing\tlenght\n1\t2", "sample", "'lenght' is not one of the variables: length, wing"),
        ("wing\tlenght\n1\t2\n3\t4", "mean", "'lenght' is not one"),
        ("p\tq\n1\t0\n0\t1", "common", "'p' is not one"),
        ("wing\t1\t0\nleg\t0\t1", "common", "'leg' is not one"),
        ("wing\twing\n1\t2", "sample", "appears twice"),
        ("1\t2\n3\toops", "mean", "'oops' is not a number"),
        ("1\t2\n" * 21, "mean", "at most 20 classes"),
    ],
)
def test_what_cannot_be_placed_is_refused(text, grid, words):
    with pytest.raises(DiscrimError, match=words):
        pasted(text, grid)


def test_new_names_for_all_the_variables_are_announced():
    paste = read_paste("p\tq\n1\t2\n3\t4", Place("mean", 0, 0), VARIABLES, [])
    assert paste.cells["mean", -1, 0] == "p"
    assert "have replaced length, wing" in str(paste.notices[0])


def test_the_route_gives_cells_or_a_problem(tmp_path):
    client = create_app(JobQueue(tmp_path)).test_client()
    body = {"grid": "sample", "row": 0, "column": 0, "variables": VARIABLES, "classes": []}
    answer = client.post("/api/paste", json=body | {"text": "wing\tlength\n1\t2"}).json
    assert sorted(answer["cells"]) == [["sample", 0, 0, "2"], ["sample", 0, 1, "1"]]
    refusal = client.post("/api/paste?lang=zh", json=body | {"text": "a\tb\n1\t2"})
    assert refusal.status_code == 422 and "未能粘贴" in refusal.json["error"]
