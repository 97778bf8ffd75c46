"""Putting limits and a trade-off on a table, and refusing those that it cannot answer."""

from dataclasses import replace

import numpy as np

from hpsearch.aims import Limit
from hpsearch.errors import UserError
from hpsearch.options import Epoch, ReplayOptions
from hpsearch.results.aiming import parse_aims
from hpsearch.table.table import Table


def with_aims(table: Table, rules: ReplayOptions) -> Table:
    """Return the table with the aims of these rules in its space."""
    for name in [rules.trade_off, *(Limit.parse(text).name for text in rules.limits or [])]:
        if name in table.params:
            raise UserError(
                f"{name} is a parameter, which a searcher knows without training. Name an outcome, "
                "or leave values out of the table, as with --where."
            )
    tests = [table.legend.test] if table.legend.test else []
    limits, trade_off = parse_aims(
        rules.limits, rules.trade_off, table.outcomes, tests, table.legend.score
    )
    if not limits and not trade_off:
        return table
    table = replace(table, space=replace(table.space, limits=limits, trade_off=trade_off))
    _check_recorded(table, rules.epoch)
    _check_met(table, rules.epoch)
    return table


def _check_recorded(table: Table, epoch: Epoch) -> None:
    finished = table.runs(epoch).dropna(subset="score")
    for name, values in table.run_outcomes(table.space.outcomes, epoch).items():
        lacking = finished["configuration"][values.isna()[finished.index]]
        if len(lacking):
            example = ", ".join(f"{key}={v}" for key, v in table.values(lacking.iloc[0]).items())
            raise UserError(
                f"{name} is missing from {len(lacking):,} of the {len(finished):,} finished runs "
                f"of {table.name}, such as {example}. Fill it in, or use another outcome."
            )


def _check_met(table: Table, epoch: Epoch) -> None:
    if not np.isnan(table.mean_scores(epoch)[table.within_limits(epoch)]).all():
        return
    scored = table.runs(epoch)["score"].notna()
    values = table.run_outcomes(table.space.outcomes, epoch)[scored]
    limits = table.space.limits
    ranges = dict.fromkeys(
        f"{limit.name} ranges from {values[limit.name].min():g} to {values[limit.name].max():g}"
        for limit in limits
    )
    raise UserError(
        f"No configuration of {table.name} with a score meets {' and '.join(map(str, limits))}: "
        f"{', and '.join(ranges)}. Loosen the limit."
    )
