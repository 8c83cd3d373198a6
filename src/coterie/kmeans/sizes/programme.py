"""The linear programme over the open arcs, which HiGHS solves.

A row's copies start on its cheapest arc, and its other arcs are variables, as is each cluster's
size. So a row with one arc is not in the programme, and a row with two needs a bound but no
constraint: the dual simplex method flips hundreds of those in one pivot.

HiGHS is the solver behind SciPy's `linprog`, whose checks alone take as long as ten solves here.
"""

from typing import NamedTuple, Self

import numpy as np
from highspy import Highs, HighsModelStatus, MatrixFormat, ObjSense

from coterie.compute.jit import inline, kernel
from coterie.kmeans.sizes.arcs import Arcs

_OPTIONS: dict[str, bool | float | str] = {
    "output_flag": False,
    "presolve": "off",
    "threads": 1,
    "simplex_scale_strategy": 0,  # every coefficient is 1 or -1
    "dual_feasibility_tolerance": 1e-9,
}
_LARGEST_COST = 1e4  # the tolerance is absolute, so this sets its share of the costs
_LAYOUT = int(MatrixFormat.kColwise), int(ObjSense.kMinimize), 0.0


class Limits(NamedTuple):
    least: int
    most: int


class _Model(NamedTuple):
    """In the order that HiGHS takes them."""

    costs: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    floors: np.ndarray
    ceilings: np.ndarray
    starts: np.ndarray
    positions: np.ndarray
    values: np.ndarray


class Solver:
    def __enter__(self) -> Self:
        # HiGHS fixes a thread's pool size at its first solve, which may be the caller's own.
        Highs.resetGlobalScheduler(True)
        self._highs = Highs()
        for option, value in _OPTIONS.items():
            self._highs.setOptionValue(option, value)
        return self

    def __exit__(self, *_: object) -> None:
        Highs.resetGlobalScheduler(True)

    def solve(
        self, arcs: Arcs, copies: np.ndarray, prices: np.ndarray, limits: Limits
    ) -> np.ndarray:
        """Set the cheapest flows on these arcs, and give the change of prices that proves it."""
        k, choices = len(prices), int(arcs.starts[-1]) - len(copies)
        count = choices + k
        indices = np.empty(count + 1, np.int32), np.empty(3 * count, np.int32)
        model = _Model._make([*np.zeros((5, count)), *indices, np.empty(3 * count)])
        constraints, unit = _write_model(arcs, copies, prices, *limits, model)
        shape = count, constraints, model.starts[count]
        self._highs.passModel(*shape, *_LAYOUT, *model, np.zeros(count, np.int32))
        self._highs.run()
        if (status := self._highs.getModelStatus()) != HighsModelStatus.kOptimal:
            raise RuntimeError(f"HiGHS ended with {status.name} on a programme with a solution.")
        solution = self._highs.getSolution()
        _read_flows(arcs, copies, np.array(solution.col_value))
        return np.array(solution.row_dual[:k]) * -unit


@inline
def _cheapest(arcs: Arcs, row: int) -> int:
    arc = arcs.starts[row]
    while arcs.extras[arc] > 0:
        arc += 1
    return arc


@kernel
def _write_model(
    arcs: Arcs, copies: np.ndarray, prices: np.ndarray, least: int, most: int, model: _Model
) -> tuple[int, float]:
    """Fill in the model, column by column. Give the number of constraints and the unit of cost.

    Each cluster's constraint reads: arrivals - departures - size = -(copies that start there).
    """
    costs, lower, upper, floors, ceilings, starts, positions, values = model
    column, entry, constraints = 0, 0, len(prices)
    for row in range(len(copies)):
        home, forks = _cheapest(arcs, row), arcs.starts[row + 1] - arcs.starts[row] > 2
        floors[arcs.targets[home]] -= copies[row]
        for arc in range(arcs.starts[row], arcs.starts[row + 1]):
            if arc != home:
                starts[column], costs[column], upper[column] = entry, arcs.extras[arc], copies[row]
                positions[entry], values[entry] = arcs.targets[home], -1
                positions[entry + 1], values[entry + 1] = arcs.targets[arc], 1
                positions[entry + 2], values[entry + 2] = constraints, 1
                column, entry = column + 1, entry + 2 + forks
        if forks:
            floors[constraints], ceilings[constraints] = -np.inf, copies[row]
            constraints += 1
    for cluster in range(len(prices)):
        starts[column], positions[entry], values[entry] = entry, cluster, -1
        # The arcs' costs include the prices, so the sizes take them out again.
        costs[column], lower[column], upper[column] = -prices[cluster], least, most
        ceilings[cluster] = floors[cluster]
        column, entry = column + 1, entry + 1
    starts[column], unit = entry, 1e-300
    for cost in costs:
        unit = max(unit, abs(cost) / _LARGEST_COST)
    for column in range(len(costs)):
        costs[column] /= unit
    return constraints, unit


@kernel
def _read_flows(arcs: Arcs, copies: np.ndarray, solution: np.ndarray) -> None:
    column = 0
    for row in range(len(copies)):
        home = _cheapest(arcs, row)
        arcs.flows[home] = copies[row]
        for arc in range(arcs.starts[row], arcs.starts[row + 1]):
            if arc != home:
                arcs.flows[arc] = int(solution[column] + 0.5)  # a flow's vertices are whole
                arcs.flows[home] -= arcs.flows[arc]
                column += 1
