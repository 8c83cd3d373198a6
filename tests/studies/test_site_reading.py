"""Coordinates, demand and lists of outlets as people write them."""

import numpy as np
import polars as pl
import pytest

import coterie
from coterie.studies.sites.degrees import read_degrees
from tests.studies.site_oracles import towns

NEW_YORK = towns(np.random.default_rng(0), 40, 0.1, (40.7, -74)).round(5)
DENVER = NEW_YORK - [1, 31]


def homes(points=NEW_YORK, **columns):
    return pl.DataFrame({"lat": points[:, 0], "lon": points[:, 1], **columns})


def changed(row, values):
    points = NEW_YORK.copy()
    points[row] = values
    return homes(points)


def test_degrees_are_read_in_every_usual_spelling():
    north = ["40.5", "40,5", " 40.5 N", "N40.5", "40°30'N", "40° 30' 00\"", "40:30", "+40.5°"]
    south = ["-40.5", "−40.5", "40.5S", "40°30'W", "40.5 west", "(40.5)", "40.5-", "-40 30"]
    others = ["40.7,-74", "12.34.56", "40°75'", "about 40", "", None]
    expected = [40.5] * len(north) + [-40.5] * len(south) + [np.nan] * len(others)
    np.testing.assert_array_equal(read_degrees(pl.Series(north + south + others)), expected)


def test_a_european_spreadsheet_gives_the_same_plan(tmp_path):
    orders = np.arange(40) * 100
    lines = [
        f"{lat}".replace(".", ",") + f";{-lon} W;".replace(".", ",") + f"{n:,}".replace(",", ".")
        for (lat, lon), n in zip(NEW_YORK, orders, strict=True)
    ]
    text = "\r\n".join(["Kunden;;", ";;", "Breitengrad;Längengrad;Aufträge", *lines, ";;"])
    (path := tmp_path / "kunden.csv").write_text(text, encoding="cp1252")
    clean = coterie.sites(homes(orders=orders), 2, demand="orders")
    assert coterie.sites(path, 2, demand="aufträge").mean_km == pytest.approx(clean.mean_km)


def test_outlets_are_the_same_from_pairs_text_frames_and_files(tmp_path):
    pairs = [(40.7, -74.0), (40.8, -73.9)]
    named = pl.DataFrame(
        {"shop": ["A", "B"], "Longitude": [-74.0, -73.9], "Latitude": [40.7, 40.8]}
    )
    named.write_csv(path := tmp_path / "shops.csv", separator=";")
    sources = pairs, "40.7,-74; 40.8,-73.9", named.to_pandas(), path
    plans = [coterie.sites(homes(), 0, fixed=source) for source in sources]
    assert all(plan.sites.select("lat", "lon").rows() == pairs for plan in plans)
    assert plans[-1].sites["name"].to_list() == ["A", "B"]


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (homes(DENVER[:, ::-1]), {}, 'look swapped. Pass --lat "lon" --lon "lat"'),
        (homes(), {"lat": "lon", "lon": "lat"}, "By their names, --lat and --lon are swapped"),
        (changed(5, [95, 120]), {}, 'between -90 and 90.* "95.0" in data row 6'),
        (changed(5, [40, -200]), {}, 'between -180 and 180.* "-200.0" in data row 6'),
        (homes(NEW_YORK * 1e5), {}, "pass the columns as --x and --y"),
        (homes().with_columns(lat=pl.lit("40.7,-74")), {}, "one to a cell"),
        (homes().rename({"lat": "a"}), {}, "Name the coordinates"),
        (homes(), {"lat": "latt"}, 'Did you mean "lat"'),
        (homes(), {"lat": "lat", "x": "lon"}, "not both kinds"),
        (homes(n=np.arange(40) - 1), {"demand": "n"}, "negative.* -1 in data row 1"),
        (homes(n=0), {"demand": "n"}, "0 at every point"),
        (homes(n=1e307), {"demand": "n"}, "too large"),
        (homes(), {"candidates": pl.DataFrame({"a": [1]})}, "to serve as --candidates"),
        (homes(), {"fixed": [(140, 10)]}, "between -90 and 90"),
        (homes(), {"within": "soon"}, "such as 5, 800m or 3mi"),
        (homes(), {"objective": "best"}, "mean, worst or squared"),
        (homes(), {"k": 0}, "from 1 up"),
        (homes(np.tile(NEW_YORK, (60, 1))), {"k": 2001}, "the limit is 2,000"),
    ],
)
def test_what_cannot_be_right_is_refused_with_its_cause(table, options, message):
    with pytest.raises(ValueError, match=message):
        coterie.sites(table, **{"k": 1} | options)


@pytest.mark.parametrize(
    ("table", "options", "note"),
    [
        (homes(NEW_YORK[:, ::-1]), {}, "Antarctica"),
        (changed([3, 4, 9], [-74, 40.7]), {}, "swapped in 3 rows of the table, such as data row 4"),
        (homes(), {"candidates": NEW_YORK[:5, ::-1]}, "swapped in 5 rows of --candidates"),
        (homes(), {"fixed": "-74,40.7"}, "swapped in 1 row of --fixed"),
        (changed(3, [4.07, -74]), {}, "Row 4 is 4,0"),
        (homes(NEW_YORK % 360), {}, "from 0 to 360"),
    ],
)
def test_what_may_be_wrong_is_pointed_out(table, options, note):
    assert note in " ".join(coterie.sites(table, 1, **options).notes)


def test_rows_without_coordinates_are_kept_and_pull_no_site():
    plan = coterie.sites(changed([0, 1], [[np.nan, -74], [0, 0]]), 2)
    assert plan.table["site"].null_count() == 2
    assert plan.mean_km == coterie.sites(homes()[2:], 2).mean_km
    assert "2 rows had no coordinates" in plan.notes[0]


@pytest.mark.parametrize(("within", "km"), [(2, 2), ("800m", 0.8), ("2,5 mi", 4.02336)])
def test_the_promise_takes_units(within, km):
    assert coterie.sites(homes(), 1, within=within).summary["within_km"] == pytest.approx(km)
