"""Which comparisons a design allows for each metadata column, and why it allows none."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from microtopics.cohort.associations import longitudinal
from microtopics.cohort.associations.comparisons import (
    MIN_IN_GROUP,
    WITHIN,
    Comparison,
    Scope,
    compare_groups,
    compare_numbers,
    pooled,
    possible,
)
from microtopics.cohort.associations.design import Design
from microtopics.cohort.associations.timeline import Period, Timeline
from microtopics.cohort.associations.variables import UnusableError, Variable
from microtopics.cohort.statistics import ranks
from microtopics.core.errors import listing
from microtopics.core.executor import thread_map
from microtopics.core.progress import note, warn
from microtopics.design.dependence import Units

_MAX_PAIRS = 60
_NUMBER_CELLS = 10


class Term(NamedTuple):
    """A column or its interaction with time, with its comparisons.

    Attributes
    ----------
    kept
        Mask of the samples that the comparisons use.
    cells, strata
        For each sample, the group that is compared, and the study or subject within which it is.
    """

    name: str
    comparisons: list[Comparison]
    kept: np.ndarray
    cells: np.ndarray
    strata: np.ndarray


class _Account(NamedTuple):
    """A row of metadata_columns.tsv."""

    status: str
    kind: str = ""
    tested: int = 0
    missing: int | None = None
    in_small_groups: int | None = None
    unit: str = ""
    batch: str = ""


@dataclass
class Plan:
    """The terms to test, an account of each column, and the periods by column and subject."""

    terms: list[Term] = field(default_factory=list)
    accounts: dict[str, _Account] = field(default_factory=dict)
    periods: dict[tuple[str, str], list[Period]] = field(default_factory=dict)

    @property
    def columns(self) -> pd.DataFrame:
        """The contents of metadata_columns.tsv."""
        names = pd.Index(list(self.accounts), name="column", dtype=object)
        frame = pd.DataFrame(list(self.accounts.values()), names, _Account._fields)
        return frame.astype({"missing": "Int64", "in_small_groups": "Int64"})


def plan_tests(design: Design, usable: np.ndarray) -> Plan:
    """Plan every column's tests on the samples in the mask `usable`, and say what is left out."""
    variables = list(design.variables.values())
    units = dict(zip(design.variables, thread_map(design.units, variables), strict=True))
    if (timeline := design.follow_up) and timeline.name in units:
        units[timeline.name] = _units_over_time(design, timeline, units)
    plan = Plan()
    for one in thread_map(
        lambda one: _plan_column(one, units[one.name], design, usable), variables
    ):
        plan.terms += one.terms
        plan.accounts |= one.accounts
        plan.periods |= one.periods
    plan.accounts |= {name: _Account(reason) for name, reason in design.unusable.items()}
    _announce(plan.columns, design)
    return plan


def _units_over_time(design: Design, timeline: Timeline, units: dict[str, Units]) -> Units:
    """The cages of a trial's arms, if it has any: cage mates change together."""
    for name, found in units.items():
        if (
            found.coarser
            and not found.batch
            and longitudinal.as_arm(design.variables[name], timeline)
        ):
            return found
    return units[timeline.name]


def _plan_column(variable: Variable, units: Units, design: Design, usable: np.ndarray) -> Plan:
    covariates = [one for one in design.covariates if one.name != variable.name]
    needed = [one.values for one in (*covariates, design.study) if one is not None]
    everyone = Scope(usable & ~np.isnan([usable, *needed]).any(axis=0), units.codes, covariates)
    scope = everyone.only(~np.isnan(variable.values))
    plan, status, tested = Plan(), "tested", np.zeros(len(usable), bool)
    try:
        plan.terms.append(_main_term(variable, scope, design))
    except UnusableError as reason:
        status = str(reason)
        if units.coarser and "subjects" in status:
            status = f"varies in too few groups of {units.column!r}, and cannot be told from them"
    if design.follow_up and variable.groups:
        _add_periods(plan, variable, scope, design, design.follow_up)
    for term in plan.terms:
        status, tested = "tested", tested | term.kept
    small = (scope.kept & ~tested).sum() if tested.any() else 0
    lost = (usable & ~scope.kept).sum(), small
    account = _Account(
        status, variable.kind, tested.sum(), *lost, units.column or "", units.batch or ""
    )
    plan.accounts[variable.name] = account
    if design.follow_up and (arm := longitudinal.as_arm(variable, design.follow_up)):
        _add_interaction(plan, arm, everyone, design, design.follow_up)
    return plan


def _main_term(variable: Variable, scope: Scope, design: Design) -> Term:
    strata = _strata(design)
    if design.study is not None:
        by_study = pd.Series(variable.values[scope.kept]).groupby(strata[scope.kept])
        if by_study.nunique().max() == 1:
            raise UnusableError("is constant within each study, and cannot be told from the study")
    if not variable.groups:
        compare = partial(_along_number, variable, design.follow_up, scope.kept)
        cells = np.zeros(len(scope.kept))
        n_cells = np.clip(scope.kept.sum() // 10, 2, _NUMBER_CELLS)
        cells[scope.kept] = np.floor(n_cells * ranks(variable.values[scope.kept, None])[:, 0])
        return Term(variable.name, _in_studies(compare, scope, design), scope.kept, cells, strata)
    codes = scope.large_groups(variable)
    if len(codes) < 2:
        raise UnusableError(f"has no two groups of at least {MIN_IN_GROUP} subjects")
    scope, pairs = scope.only(np.isin(variable.values, codes)), variable.pairs(codes)
    if design.study is None:
        found = compare_groups(variable, scope, codes if len(codes) > 2 else list(pairs[0]))
    elif len(pairs) > _MAX_PAIRS:
        raise UnusableError("has too many groups to pool over studies")
    else:
        found = _in_studies(partial(_by_pairs, variable, pairs), scope, design)
    return Term(variable.name, found, scope.kept, variable.values, strata)


def _along_number(
    variable: Variable, timeline: Timeline | None, among: np.ndarray, scope: Scope
) -> list[Comparison]:
    """The trend with a number; for the time column, also each visit against the baseline."""
    if timeline is None or variable.name != timeline.name:
        return compare_numbers(variable, scope, among)
    visits = longitudinal.visit_contrasts(timeline, scope)
    if visits and len(np.unique(variable.values[among])) == 2:
        return visits
    return [*compare_numbers(variable, scope, among), *visits]


def _by_pairs(variable: Variable, pairs: list[tuple[int, int]], scope: Scope) -> list[Comparison]:
    large = set(scope.large_groups(variable))
    return [
        one
        for pair in pairs
        if large.issuperset(pair)
        for one in possible(partial(compare_groups, variable, codes=list(pair)), scope)
    ]


def _in_studies(
    compare: Callable[[Scope], list[Comparison]], scope: Scope, design: Design
) -> list[Comparison]:
    found = compare(scope) if design.study is None else pooled(compare, scope, design.study)
    if not found:
        raise scope.too_few("subjects" if design.study is None else "subjects of any one study")
    return found


def _strata(design: Design) -> np.ndarray:
    return np.zeros(len(design.table)) if design.study is None else design.study.values


def _add_interaction(
    plan: Plan, arm: Variable, scope: Scope, design: Design, timeline: Timeline
) -> None:
    name, visits = f"{arm.name}:{timeline.name}", timeline.visits
    scope = scope.only(~np.isnan(arm.values + visits.values))
    scope = replace(scope, covariates=[one for one in scope.covariates if one.name != visits.name])
    pairs = arm.pairs(scope.large_groups(arm))
    account = plan.accounts[arm.name]._replace(
        kind="interaction", missing=None, in_small_groups=None
    )
    try:
        found = _in_studies(partial(longitudinal.interactions, arm, pairs, timeline), scope, design)
    except UnusableError:
        reason = f"needs {MIN_IN_GROUP} subjects in two groups with a baseline and a later visit"
        if account.status == "tested":
            plan.accounts[name] = account._replace(status=reason, tested=0)
        return
    cells = arm.values * len(visits.groups) + visits.values
    plan.terms.append(Term(name, found, scope.kept, cells, _strata(design)))
    plan.accounts[name] = account._replace(status="tested", tested=scope.kept.sum())


def _add_periods(
    plan: Plan, variable: Variable, scope: Scope, design: Design, timeline: Timeline
) -> None:
    """Test each subject's own series, where the subjects are few."""
    codes, subjects = pd.factorize(design.subjects)
    present = np.unique(codes[scope.kept])
    found, cells = [], np.full(len(codes), np.nan)
    for code in present if len(present) <= longitudinal.MAX_SERIES else ():
        if periods := timeline.periods(variable, scope.kept & (codes == code)):
            plan.periods[variable.name, subjects[code]] = periods
            own = longitudinal.period_contrasts(periods, timeline, scope, subjects[code])
            tested = {group for one in own for group in one.groups}
            for at, period in enumerate(periods):
                cells[period.rows] = at if period.name in tested else np.nan
            found += own
    # Enough subjects for a joint test answer the question better than each does alone.
    if found and not any(one.compared == WITHIN for term in plan.terms for one in term.comparisons):
        found += longitudinal.across_subjects(found)
        plan.terms = [Term(variable.name, found, ~np.isnan(cells), cells, codes)]


def _announce(account: pd.DataFrame, design: Design) -> None:
    tested = account["status"] == "tested"
    for reason, rows in account[~tested].groupby("status", sort=False):
        text = (
            f"No test for {listing(rows.index, 8)}: {'it' if len(rows) == 1 else 'each'} {reason}."
        )
        (warn if design.chosen or "cannot be told" in str(reason) else note)(text)
    few = design.repeated and design.subjects.nunique() <= longitudinal.MAX_SERIES
    if few and design.time is None and account["status"].str.contains("subjects").any():
        note("If these few subjects were followed over time, --time tests each one's own series.")
    causes = {
        "missing": "with a missing value",
        "in_small_groups": f"in groups of fewer than {MIN_IN_GROUP} subjects",
    }
    for cause, words in causes.items():
        counts = account.loc[tested, cause].dropna()
        if left := [f"{name!r} ({count:,})" for name, count in counts.items() if count]:
            names = listing(left, 8, show=str) + " columns" * (len(left) > 8)
            note(f"Samples {words} were left out of the tests of {names}.")
    larger = account[tested & ~account["unit"].isin(["", design.subjects.name])]
    for unit, rows in larger.groupby("unit", sort=False):
        note(
            f"Samples with the same value in column {unit!r} are far more alike than chance, so "
            f"each such group counts as one subject in the tests of {listing(rows.index, 8)}."
        )
