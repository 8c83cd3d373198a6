"""Numbers that are not written as plain figures: words on a scale, labelled points, durations."""

import numpy as np
import polars as pl

Words = tuple[tuple[str, int], ...]  # each in lower case, with its point on the scale

_DURATION = (
    r"^(?:(?<h>[0-9]{1,6}):(?<m>[0-5]?[0-9])|(?<long>[0-9]{1,6}))"
    r":(?<s>[0-5][0-9](?:\.[0-9]+)?)$"
)
_LASTING = {"duration", "elapsed", "length", "spent", "wait", "runtime", "total", "avg", "average"}
_HOW_OFTEN = (
    "never,almost never|very rarely,rarely|seldom,occasionally,sometimes,often|frequently,"
    "very often|usually,almost always,always"
)
_HOW_GOOD = (
    "very poor|very bad|terrible,poor|bad,below average,fair,average|neutral,above average,good,"
    "very good,excellent"
)


def _two_sided(low: str, high: str) -> list[str]:
    def side(word: str) -> list[str]:
        ways = ("strongly|completely|totally|extremely", "very", "", "moderately|mostly|fairly")
        return [
            "|".join(f"{way} {one}".strip() for way in group.split("|") for one in word.split("|"))
            for group in (*ways, "somewhat", "slightly")
        ]

    first = low.split("|")[0]
    middle = f"neutral|undecided|neither|neither {high} nor {first}|neither {first} nor {high}"
    return [*side(low), f"{middle}|neither {high} or {first}", *reversed(side(high))]


def _one_sided(word: str) -> list[str]:
    ways = ("not very|not so", "slightly", "somewhat", "moderately|fairly", "", "very", "extremely")
    steps = ["|".join(f"{way} {word}".strip() for way in group.split("|")) for group in ways]
    return [f"not at all {word}|not {word} at all", f"not {word}", *steps]


# Each scale's steps in order, with the ways to say each. A column uses some of the steps.
_SCALES = [
    [step.split("|") for step in scale]
    for scale in (
        _two_sided("disagree", "agree"),
        _two_sided("dissatisfied|unsatisfied", "satisfied"),
        _two_sided("unlikely", "likely"),
        _two_sided("unimportant", "important"),
        _two_sided("unhappy", "happy"),
        _two_sided("difficult", "easy"),
        *map(_one_sided, ["important", "satisfied", "likely", "interested", "useful", "familiar"]),
        _HOW_OFTEN.split(","),
        _HOW_GOOD.split(","),
    )
]


def scale_words(cells: pl.Series, share: float) -> Words:
    """The words of the rating scale that these answers are on, numbered from 1, if there is one."""
    counts = dict(cells.str.to_lowercase().alias("text").value_counts().iter_rows())
    for scale in _SCALES if len(counts) <= 30 else ():
        used = [step for step in scale if any(word in counts for word in step)]
        answered = sum(counts.get(word, 0) for step in used for word in step)
        if len(used) >= 3 and answered >= share * len(cells):
            points = {word: point for point, step in enumerate(used, 1) for word in step}
            # A step that nobody chose has the point of its neighbour towards the middle.
            for position, step in enumerate(scale):
                below = sum(scale.index(other) < position for other in used)
                nearest = max(1, min(len(used), below + (position < len(scale) / 2)))
                points |= {word: nearest for word in step if word not in points}
            return tuple(sorted(points.items(), key=lambda pair: (pair[1], pair[0] not in counts)))
    return ()


def scale_points(texts: pl.Series) -> pl.Series:
    """The 5 of "5 - Always" or "Always (5)"."""
    found = texts.str.replace(r"^([+-]?\d\d?)(?:\D+)?$|^\D*?([+-]?\d\d?)\)?$", "${1}${2}")
    return found.cast(pl.Int32, strict=False)


def is_labelled_scale(distinct: pl.Series) -> bool:
    """A short run of whole numbers, one spelling each, of which the middle ones are bare."""
    if not 4 <= len(distinct) <= 11 or distinct.cast(pl.Int32, strict=False).count() < 2:
        return False
    points = scale_points(distinct).to_numpy().astype(float)
    return bool((np.diff(np.sort(points)) == 1).all())


def durations(texts: pl.Series) -> pl.Series:
    """h:mm:ss or m:ss in days, the unit in which spreadsheets keep them."""
    parts = texts.str.extract_groups(_DURATION).struct.unnest().cast(pl.Float64)
    minutes = pl.coalesce(pl.col("h") * 60 + pl.col("m"), "long")
    return parts.select((minutes * 60 + pl.col("s")) / 86_400).to_series()


def are_durations(cells: pl.Series, words: list[str], share: float) -> bool:
    """Times of day look the same, but stay under 24 and mostly come after 5 in the morning."""
    if durations(cells).count() < share * len(cells):
        return False
    leading = cells.str.extract(r"^([0-9]{1,6}):").cast(pl.Int32).drop_nulls().to_numpy()
    return bool(leading.max() > 24 or np.median(leading) < 5 or not _LASTING.isdisjoint(words))
