import pytest

from betabayes.io.columns import read_columns
from betabayes.io.options import ReadOptions

pytestmark = pytest.mark.usefixtures("csv_engine")


def test_numbers_keep_row_order(csv_file):
    path = csv_file("Cohorts\nyear;left;gone\n0;1.000;no\n1;869,5;yes\n2;;\n;;\n")
    columns = read_columns([path], ["LEFT", "gone"], ReadOptions())
    assert str(columns.parse_numbers("LEFT").tolist()) == "[1000.0, 869.5, nan]"
    assert str(columns.parse_numbers("gone").tolist()) == "[0.0, 1.0, nan]"


def test_rows_are_located_across_files_and_filters(csv_file):
    paths = [csv_file("a,b\n1,2\n3,4\n", name="1.csv"), csv_file("Title\nb,a\n\n5,71%\n", name="2.csv")]
    columns = read_columns(paths, [], ReadOptions(where="b > 2"), all_columns=True)
    assert (columns.header, columns.get_texts("a")) == (["a", "b"], ["3", "71%"])
    assert columns.format_location(0) == f"{paths[0]}: line 3"
    assert columns.parse_numbers("a", allow_percent=True).tolist() == [3, 71]
    with pytest.raises(ValueError, match=r"2\.csv: line 4: column 'a' holds '71%'"):
        columns.parse_numbers("a")
