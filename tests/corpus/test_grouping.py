"""Documents in groups, by a category or a date."""

from datetime import date, datetime

import polars as pl
import pytest

import firth
from firth import FirthError, FirthWarning
from firth.corpus.grouping.groups import batches_with_values, groups_of


def grouped(cells, per=None):
    """The names of the groups, and of each document's."""
    corpus = firth.read([{"text": "green tea", "When": cell} for cell in cells])
    groups = groups_of(pl.concat(batches_with_values(corpus, "when"))["values"], "when", per)
    own = (groups.members.row(at) for at in range(len(cells)))
    return groups, ["+".join(groups.names[group] for group in each) for each in own]


@pytest.mark.parametrize(
    "cell",
    [
        *("2031-03-24", "2031/3/24 9:30", "2031-03-24T23:30:00.5-05:00", "2031-03", "20310324"),
        *("24/03/2031", "3/24/31 9:30 PM", "24.03.2031", "04.03.2031", "03/2031", "2031年3月24日"),
        *("24 March 2031", "Mar 24, 2031", "March 2031", "24/Mar/31 9:30 AM", "2031 Mar-Apr"),
        *("Mon, 24 Mar 2031 09:30:00 GMT", "Mon Mar 24 09:30:00 +0000 2031", "Mar-31", "24 Mar 31"),
        *(1932111000, 1932111000123, date(2031, 3, 24), datetime(2031, 3, 24, 9, 30)),
    ],
    ids=str,
)
def test_a_date_is_read_as_exports_write_it(cell):
    names = [grouped([cell], per)[1][0] for per in (None, "quarter", "year")]
    assert names == ["2031-03", "2031-Q1", "2031"]


def test_the_column_says_whether_the_day_comes_first():
    assert grouped(["03/04/2031", "13/04/2031"])[1] == ["2031-04", "2031-04"]
    assert grouped(["03/04/2031", "04/13/2031"])[1] == ["2031-03", "2031-04"]
    for unsure in (["03/04/2031"], ["13/04/2031", "04/13/2031"]):
        with pytest.raises(FirthError, match=r"the month comes first|the month first"):
            grouped(unsure)
        assert grouped(unsure, "year")[0].names == ["2031"]


@pytest.mark.parametrize(("months", "per"), [(24, "month"), (25, "quarter"), (73, "year")])
def test_the_period_is_the_shortest_that_makes_few_groups(months, per):
    groups, _ = grouped([date(2031 + at // 12, 1 + at % 12, 1) for at in range(months)])
    assert groups.per == per and groups.is_ordered and groups.names == sorted(groups.names)


def test_what_has_no_date_is_in_no_group():
    assert grouped([2031, 2030.0, None, "N/A"])[1] == ["2031", "2030", "", ""]
    assert grouped(["Q1 2031", "2030-Q4"])[0].names == ["2030-Q4", "2031-Q1"]
    with pytest.warns(FirthWarning, match="no month in '2031'.*2 values"):
        assert grouped(["2031-03-24"] * 9 + ["2031", "soon"])[1][-3:] == ["2031-03", "", ""]


def test_categories_are_the_same_in_any_case_and_a_document_may_have_several():
    groups, own = grouped(["Wave 10", "wave 9", "wave 10", "Wave 10 ", ["wave 9", "WAVE 10"]])
    assert groups.names == ["wave 9", "Wave 10"] and groups.sizes.tolist() == [2, 4]
    assert own[-1] == "wave 9+Wave 10" and not groups.is_ordered
    numbers, _ = grouped([10, -1, 2.5])
    assert numbers.names == ["-1", "2.5", "10"] and numbers.is_ordered and numbers.per is None


@pytest.mark.parametrize(
    ("cells", "per", "message"),
    [
        ([""], None, "No document has a value"),
        (["north"], "year", "such as 'north'"),
        ([2031], "month", "no month"),
    ],
)
def test_what_cannot_be_grouped_is_named(cells, per, message):
    with pytest.raises(FirthError, match=message):
        grouped(cells, per)


@pytest.mark.parametrize(
    "cell",
    [
        *(
            "25. März 2024",
            "25 de marzo de 2024",
            "March 25th, 2024",
            "２０２４／３／２５",
            "25-Mar-24",
        ),
        *(
            "2024-03-25 09:30:00+01",
            "25.3.2024 9.30",
            "mar. 26 mars 2024",
            45376,
            "45376,5",
            202403,
        ),
    ],
)
def test_dates_of_other_languages_and_of_spreadsheets(cell):
    assert grouped([cell])[1] == ["2024-03"]


def names_of(cells, field="sent", **options):
    return groups_of(pl.Series([[cell] for cell in cells]), field, **options).names


def test_a_number_is_a_date_only_if_its_field_or_the_user_says_so():
    assert names_of(["45376"], "created") == names_of(["45376"], per="month") == ["2024-03"]
    assert names_of(["45376", "v1.2.10"], "shop") == ["45376", "v1.2.10"]


def test_the_user_can_say_the_order_of_a_date():
    found = [names_of(["03/04/24"], date_order=order) for order in ("dmy", "mdy", "ymd")]
    assert found == [["2024-04"], ["2024-03"], ["2003-04"]]
    with pytest.raises(FirthError, match="with the day first, as '13/04/2024', and with the month"):
        names_of(["13/04/2024", "04/13/2024"])


def test_a_column_of_months_keeps_them_and_their_order():
    months = [f"{2020 + at // 12}-{at % 12 + 1:02}" for at in range(40)]
    assert names_of(months) == months
    assert names_of(["April", "January", "March"]) == ["January", "March", "April"]
