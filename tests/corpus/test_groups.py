"""Rows are grouped by a field's values, or by the periods of its dates."""

from datetime import date, datetime

import pytest

import firth
from firth.corpus.groups import groups_of, with_values
from firth.corpus.options import GroupOptions
from firth.errors import FirthError, FirthWarning


def grouped(values, by="when", **options):
    corpus = firth.read(
        [{"text": "steep the green tea for a while", by: value} for value in values]
    )
    (batch,) = with_values(corpus.batches(keep_records=True), by, corpus.name)
    groups = groups_of(batch["by"], GroupOptions(by=by, **options))
    return [groups.names[at] for at in groups.of_rows]


@pytest.mark.parametrize(
    "value",
    [
        *("2024-03-25", "2024-03-25T23:10:00.123-05:00", "2024-03-25 09:30:00 UTC", "2024/3/25"),
        *("2024-03-25T09:30:00Z", "20240325", "2024年3月25日", "２０２４／３／２５", "25/03/2024"),
        *("3/25/24 4:05 PM", "25.3.24", "05.03.2024 14:00", "25-Mar-24", "25/Mar/24 3:15 PM"),
        *("March 25th, 2024", "25. März 2024", "25 de marzo de 2024", "2024 Mar 25", "Mar-24"),
        *("Mon, 25 Mar 2024 10:00:00 +0100", "Mon Mar 25 10:00:00 +0000 2024", "March 2024"),
        *("2024-03", "03/2024", "2024.03", "Mon 25/03/2024", "2024-03-25 09:30:00+01"),
        *(date(2024, 3, 25), datetime(2024, 3, 25, 9, 30)),
    ],
)
def test_dates_as_people_write_them(value):
    assert grouped([value]) == ["2024-03"]


@pytest.mark.parametrize(
    "value", [1711360800, 1711360800000, 1711360800.5, 45376, "45376,5", 202403]
)
def test_a_number_is_a_date_only_if_its_field_or_the_user_says_so(value):
    assert grouped([value], by="created") == grouped([value], period="month") == ["2024-03"]
    assert grouped([value], by="shop") == [str(value)]


def test_the_whole_column_tells_whether_the_day_is_first():
    assert grouped(["03/04/2024", "13/04/2024"]) == ["2024-04", "2024-04"]
    assert grouped(["03/04/2024", "04/13/2024"]) == ["2024-03", "2024-04"]
    with pytest.raises(FirthError, match=r"'when', '03/04/2024' may have the day or the month"):
        grouped(["03/04/2024", "05/04/2024"])
    with pytest.raises(FirthError, match="some dates have the day first"):
        grouped(["13/04/2024", "04/13/2024"])
    assert grouped(["03/04/24"], date_order="mdy") == ["2024-03"]
    assert grouped(["03/04/24"], date_order="ymd") == ["2003-04"]
    assert grouped(["03/04/2024"], period="year") == ["2024"]


def test_the_period_suits_the_dates():
    def days(years):
        return [f"{2000 + at // 12}-{at % 12 + 1:02}-15" for at in range(12 * years)]

    assert [grouped(days(years))[-1] for years in (2, 3, 7)] == ["2001-12", "2002-Q4", "2006"]
    assert grouped(days(3), period="month")[-1] == "2002-12"
    assert grouped([day[:7] for day in days(7)])[-1] == "2006-12"
    assert grouped([2019, 2020.0]) == ["2019", "2020"]
    assert grouped(["Q3 2024", "2024Q4"]) == ["2024-Q3", "2024-Q4"]
    assert grouped(["1.2.10"], period="none") == ["1.2.10"]


def test_rows_with_no_date_are_a_group_and_a_slip_is_reported():
    with pytest.warns(FirthWarning, match="no month for 1 row, such as '2024-02-31'"):
        found = grouped(["2024-03-25"] * 9 + ["2024-02-31", "", None, "N/A"])
    assert found[8:] == ["2024-03", *["(none)"] * 4]
    with pytest.raises(FirthError, match="'north' is not read as a date"):
        grouped(["north"], period="month")


def test_a_category_ignores_letter_case_and_spaces():
    values = ["north ", "North", "North", "", "v1.2.10", "May 5 club", ["a", "b"]]
    assert grouped(values) == [*["North"] * 3, "(none)", "v1.2.10", "May 5 club", "a; b"]


def test_a_missing_field_is_refused_with_the_others():
    batches = firth.read([{"text": "tea", "shop": "a"}]).batches(keep_records=True)
    with pytest.raises(FirthError, match=r"no field 'day'. Its fields are 'text', 'shop'"):
        list(with_values(batches, "day", "the input"))
