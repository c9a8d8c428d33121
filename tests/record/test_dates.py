import pytest

from kess import dates


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("2026-12-25", "2026-12-25T00:00:00Z"),
        (" 2026/12/25 ", "2026-12-25T00:00:00Z"),
        ("2026-3-4 8:05", "2026-03-04T08:05:00Z"),
        ("2026-12-25T00:30:00+01:00", "2026-12-24T23:30:00Z"),
        ("25/12/2026", "2026-12-25T00:00:00Z"),
        ("12/25/2026", "2026-12-25T00:00:00Z"),
        ("04.04.2026", "2026-04-04T00:00:00Z"),
        ("December 25, 2026", "2026-12-25T00:00:00Z"),
    ],
)
def test_a_date_with_one_meaning_is_read(typed, meant):
    assert dates.stamp(dates.parse(typed)) == meant


@pytest.mark.parametrize(
    ("typed", "cause"),
    [("03/04/2026", "ambiguous"), ("2026-02-30", "not a date"), ("soon", "not a date")],
)
def test_any_other_is_refused_with_the_way_to_write_it(typed, cause):
    with pytest.raises(ValueError, match=f"{cause}.*YYYY-MM-DD"):
        dates.parse(typed)
