"""Colours that stay distinct under colour blindness, from Okabe and Ito and from Paul Tol."""

COLOURS = (
    *("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00"),
    *("#332288", "#999933", "#882255", "#44AA99", "#666666", "#DDCC77"),
)
MARKERS = ("o", "s", "^", "D", "v")  # five against twelve colours: sixty distinct pairs
INK, MUTED, FAINT = "#1c2430", "#5b6573", "#dde1e7"
ABOVE, BELOW = (53, 151, 143), (216, 150, 60)  # the two ends of the profile's shading
_BANDS = ("#dbe6f2", "#aec5df", "#7b9cc3", "#4b6d99", "#27374d")
_SPECIAL_BANDS = {"blank": "#dcc9a6", "others": "#b9bec6", "new values": "#d55e00"}


def colour(segment: int) -> str:
    return COLOURS[segment % len(COLOURS)]


def band(position: int, label: str) -> str:
    """Ranges and levels go from light to dark, and those that stand for trouble stand out."""
    return _SPECIAL_BANDS.get(label, _BANDS[position % len(_BANDS)])


def ink_on(background: str) -> str:
    """Black or white, whichever reads better."""
    red, green, blue = (int(background[i : i + 2], 16) for i in (1, 3, 5))
    return "#ffffff" if 0.299 * red + 0.587 * green + 0.114 * blue < 125 else "#111111"


def shade(effect: float) -> tuple[int, int, int, float]:
    """Red, green, blue and opacity for a difference of so many standard deviations."""
    return *(ABOVE if effect > 0 else BELOW), round(0.75 * min(abs(effect) / 1.5, 1), 2)
