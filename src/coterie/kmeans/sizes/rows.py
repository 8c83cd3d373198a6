"""Rows that Lloyd's loop assigns at the least total cost that keeps every size within limits.

That is a transportation problem (Bradley, Bennett and Demiriz, 2000) with an arc from every row to
every cluster, and a dual price for each cluster. The solver sees only the arcs in use and those
that the prices favour or nearly favour. When its new prices favour no other arc, they prove the
step optimal among all arcs; otherwise those open too, and it solves again.
"""

import math
from typing import NamedTuple

import numpy as np

from coterie.compute.jit import kernel
from coterie.compute.panels import as_panels
from coterie.compute.simd import LANES
from coterie.compute.threads import Team, spans
from coterie.kmeans.rows.protocol import Step
from coterie.kmeans.sizes.arcs import (
    OFFERS,
    Arcs,
    Offers,
    Stock,
    close_idle,
    fill_greedily,
    open_offers,
    price_arcs,
    room_for_arcs,
)
from coterie.kmeans.sizes.lifts import off_the_boundaries
from coterie.kmeans.sizes.programme import Limits, Solver

_CYCLES_PER_TASK = 1 << 19
_ROUGH_ROUNDS = 30
_MOST_HALVINGS = 10
_MOST_IMBALANCE = 20_000
_FEWEST_TO_SAMPLE = 4_000  # distinct rows
_SAMPLE_STRIDE = 6


class _Survey(NamedTuple):
    """How the present prices fare."""

    bound: float  # no flows within the limits have a lower error
    movers: int  # rows that a closed arc would suit better than any open one
    imbalance: int  # how far the sizes would change if every row took its cheapest arc


class Outcome(NamedTuple):
    arcs: Arcs
    prices: np.ndarray
    error: float


class LimitedRows:
    """It starts each step from the flows and prices of the last, so a nearby one costs little.

    The caller may set `prices` ahead of a first step. Any give the same error; good ones, sooner.
    """

    def __init__(
        self, stock: Stock, k: int, limits: Limits, solver: Solver, team: Team, scale: float = 1.0
    ) -> None:
        self.stock, self.k, self.limits, self.scale = stock, k, limits, scale
        self._solver, self._team = solver, team
        count, width = stock.X.shape
        self._offers = Offers(np.empty((count, OFFERS), np.int64), *np.empty((2, count, OFFERS)))
        self._prices = np.zeros(-(-k // LANES) * LANES)  # padded, as the centres' panels are
        self.prices = self._prices[:k]
        size = 1 + _CYCLES_PER_TASK // (60 + len(self._prices) * (width + 3) // 3)
        self._spans = spans(count, max(size, count // 64))
        self.forget()

    @property
    def labels(self) -> np.ndarray:
        """The last step's label for each copy of each row."""
        assert self._arcs
        used = slice(self._arcs.starts[-1])
        return self._arcs.targets[used].repeat(self._arcs.flows[used])

    def forget(self) -> None:
        self._arcs: Arcs | None = None
        self._means: np.ndarray | None = None

    def step(self, centres: np.ndarray) -> Step:
        arcs = self._cheapest_flows(as_panels(centres))
        step, error = self._sum(centres, arcs)
        if centres is self._means and self._arcs and error >= self._error:
            # Only ties or rounding moved rows, and they could do so for ever.
            arcs = self._arcs
            step, error = self._sum(centres, arcs)
            step = step._replace(means=centres, shift=0.0, gain=0.0)
        self._arcs, self._means = arcs, step.means
        self._error: float = error
        return step

    def refill(self, step: Step) -> Step:
        return step  # the least size is at least 1

    def error(self) -> float:
        return self._error

    def variance(self, step: Step) -> float:
        weight = step.weights.sum()
        apart = step.means - step.weights @ step.means / weight
        between = float(step.weights @ (apart * apart).sum(axis=1))
        return (self._error - step.gain + between) / weight / step.means.shape[1]

    def outcome(self) -> Outcome:
        assert self._arcs
        return Outcome(self._arcs, self.prices.copy(), self._error)

    def clear_prices(self, outcome: Outcome, centres: np.ndarray) -> np.ndarray:
        """Prices at which each row's cluster in `outcome` is strictly its cheapest, ties apart."""
        self.prices[:] = outcome.prices
        self._survey(as_panels(centres), outcome.arcs)
        return off_the_boundaries(outcome.prices, outcome.arcs, self._offers, outcome.error)

    def _cheapest_flows(self, panels: np.ndarray) -> Arcs:
        k, count = self.k, len(self.stock.X)
        if not self._arcs:
            self._take_prices_from_sample(panels)
        arcs = self._arcs or self._any_flows(panels)
        survey = self._survey(panels, arcs)
        # The last prices still prove the flows cheapest on their arcs, if each row has just one.
        solved = arcs is self._arcs and arcs.starts[-1] == count and not survey.movers
        if self._arcs and survey.imbalance > _MOST_IMBALANCE:
            self._take_prices_from_sample(panels)
            survey = self._survey(panels, arcs)
        rounds = 0
        while not solved:
            # While the prices are far off, a row gets one choice, which keeps the programme cheap.
            rounds += 1
            rough = rounds <= _ROUGH_ROUNDS and survey.imbalance > 100 + 2 * k
            near = 4 * k + 2 * survey.imbalance + 2 * math.isqrt(survey.movers * k)
            rank = min(survey.movers + near, self._offers.gaps.size - 1)
            within = np.partition(self._offers.gaps, rank, axis=None)[rank]
            before, arcs = arcs, room_for_arcs(count, arcs.starts[-1] + count * OFFERS)
            open_offers(before, self._offers, within, 1 if rough else OFFERS, arcs)
            changes = self._solver.solve(arcs, self.stock.copies, self.prices, self.limits)
            if rough:
                close_idle(arcs)
            self.prices += changes
            if self.limits.least == self.limits.most:  # only differences count, so they could drift
                self.prices -= np.sort(self.prices)[k // 2]
            last, survey = survey, self._survey(panels, arcs)
            solved = not rough and not survey.movers
            # Prices overshoot where arcs were lacking. Part of the way, they show which ones.
            for _ in range(_MOST_HALVINGS if rounds <= _ROUGH_ROUNDS else 0):
                if survey.bound > last.bound or survey.imbalance <= 100 + 2 * k or solved:
                    break
                changes /= 2
                self.prices -= changes
                survey = self._survey(panels, arcs)
        close_idle(arcs)
        return arcs

    def _survey(self, panels: np.ndarray, arcs: Arcs) -> _Survey:
        shared = self.stock, panels, self._prices, arcs, self._offers

        def price(span: tuple[int, int]) -> tuple[float, int, np.ndarray]:
            balance = np.zeros(self.k, np.int64)
            return *price_arcs(*shared, balance, np.empty(len(self._prices)), *span), balance

        cost, movers, balance = map(sum, zip(*self._team.map(price, self._spans), strict=True))
        least, most = self.limits
        charges = np.maximum(self.prices * least, self.prices * most).sum()
        return _Survey(cost - charges, movers, int(np.abs(balance).sum()))

    def _take_prices_from_sample(self, panels: np.ndarray) -> None:
        """The solver's time grows as the square of the rows that it has to turn back."""
        if len(self.stock.X) < max(_FEWEST_TO_SAMPLE, 10 * _SAMPLE_STRIDE * self.k):
            return
        stock = Stock(*(column[::_SAMPLE_STRIDE].copy() for column in self.stock))
        least, most = np.multiply(self.limits, stock.copies.sum() / self.stock.copies.sum())
        limits = Limits(int(least), int(most) + 1)
        sample = LimitedRows(stock, self.k, limits, self._solver, self._team)
        sample.prices[:] = self.prices
        sample._cheapest_flows(panels)
        self.prices[:] = sample.prices

    def _any_flows(self, panels: np.ndarray) -> Arcs:
        """Flows that keep the limits, so that every programme has a solution."""
        count, prices = len(self.stock.X), self._prices.copy()
        order = (np.arange(count) * 0.6180339887 % 1).argsort()  # neighbours must not fill up first
        placed = np.empty((3, count + 2 * self.k), np.int64)
        scratch = np.zeros(self.k, np.int64), np.empty(len(prices))
        used = fill_greedily(self.stock, panels, prices, *self.limits, order, *scratch, placed)
        rows, targets, flows = placed.take(placed[0, :used].argsort(kind="stable"), axis=1)
        return Arcs(rows.searchsorted(np.arange(count + 1)), targets, flows, np.empty(used))

    def _sum(self, centres: np.ndarray, arcs: Arcs) -> tuple[Step, float]:
        offsets, weights = np.zeros(centres.shape), np.zeros(self.k)
        error = _sum_offsets(self.stock, arcs, centres, offsets, weights)
        offsets /= weights[:, None]
        shifts = (offsets * offsets).sum(axis=1)
        return Step(centres + offsets, weights, shifts.sum(), weights @ shifts, 0), error


@kernel
def _sum_offsets(
    stock: Stock, arcs: Arcs, centres: np.ndarray, offsets: np.ndarray, weights: np.ndarray
) -> float:
    error = 0.0
    for row in range(len(stock.X)):
        for arc in range(arcs.starts[row], arcs.starts[row + 1]):
            label, weight, squares = arcs.targets[arc], stock.weights[row] * arcs.flows[arc], 0.0
            for column in range(centres.shape[1]):
                offset = stock.X[row, column] - centres[label, column]
                offsets[label, column] += weight * offset
                squares += offset * offset
            weights[label] += weight
            error += weight * squares
    return error
