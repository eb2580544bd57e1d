"""The one door for data."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from ..data.covariance import Covariance
from ..data.table import Table, read_table
from ..errors import DataError, listing, warned
from ..graphs.graph import Graph
from ..graphs.oracle import Oracle
from ..graphs.origin import preparation_of, set_preparation
from ..labels import Label
from ..runtime import Job
from .intake import first_worksheet
from .options import AUTOMATIC, LINEAR, OF_ROWS, Options, SharedOptions, Use
from .plan import fit_plan
from .prepared import Prepared
from .sparse import stays_sparse


def prepare(
    data: Any,
    *,
    test: str | Callable[..., Any] | None = None,
    missing: str | None = None,
    covariates: Any = None,
    factors: int | str | None = None,
    groups: Any = None,
    rows: str | None = None,
    level: str | None = None,
    types: Mapping[Any, str] | None = None,
    depth: Any = None,
    layer: str | None = None,
    missing_values: Any = None,
    threads: int | None = None,
) -> Prepared:
    """Decide what the data need, and apply it. Every learner does this by itself, with the same options.

    Clean Gaussian rows are left as they are. The result's ``notes`` say what was done to others.

    Parameters
    ----------
    data : array, frame, sparse matrix, AnnData, Covariance or Oracle
        A row for each observation. Text and categories are levels.
    test : {"auto", "pearson", "rank", "categorical"} or callable, default "auto"
        What is done to columns. ``"auto"`` reads missing-value codes, adjusts counts and compositions for
        depth, sets aside totals, and takes normal scores or latent correlations where they are needed; if all
        columns are unordered categories, the test is G². ``"pearson"`` (or ``"gaussian"``) takes columns as
        they are, ``"rank"`` takes normal scores of all, and ``"categorical"`` takes all as levels. A function
        ``test(x, y, given)`` or ``test(data, x, y, given)`` of labels returns a p-value.
    missing : {"use", "drop", "testwise", "error"}, default "use"
        Use every observed cell; leave out incomplete rows; do so for each test by itself; or refuse them.
    covariates : label, labels or values, optional
        What to adjust for: columns of `data`, or values with a row for each observation. Text, categories
        and whole numbers with many repeats are levels.
    factors : int or "auto", default "auto"
        How many principal components to remove. ``"auto"`` shrinks those that no sparse graph explains.
    groups : label, labels or values, optional
        Rows that agree in these belong together: a subject, a class in a school, replicates.
    rows : {"auto", "independent"}, default "auto"
        ``"auto"`` whitens serial rows, weights rows of unequal scale, and allows for the order of the rows in
        each pair's effective sample size.
    level : {"within", "between"}, default "within"
        With `groups`: the network of the rows' departures from their group's mean, or that of the means.
    types : dict, optional
        For some columns, ``"number"``, ``"amount"``, ``"ordinal"``, ``"yes/no"`` or ``"nominal"``, in place
        of what would be inferred. An amount is a count, or a part of a whole.
    depth : label or values, optional
        Each row's depth, for counts that are too few to tell it, such as a panel cut from a larger table.
    layer : str, optional
        The layer of an AnnData to use in place of ``X``, or ``"raw"``.
    missing_values : value, values or dict, optional
        Numbers or text that mark a missing value: in all columns, or by column.
    threads : int, optional
        By default one for each processor.

    Returns
    -------
    Prepared
        To pass wherever data are taken.

    Raises
    ------
    DataError
        If the data cannot be used, or allow no honest answer. The message names the cause.

    See Also
    --------
    recover, search, fci : Learners whose defaults these are.
    skeleton, partial_correlation, fit : They take rows and columns as they are, unless told otherwise.

    Examples
    --------
    >>> import numpy as np, ancestral as an
    >>> walks = np.random.default_rng(0).standard_normal((300, 20)).cumsum(axis=0)
    >>> an.prepare(walks).notes[-1][:32]
    'The rows are serially correlated'
    """
    options = Options(
        test, missing, covariates, factors, groups, rows, level, types, depth, layer, missing_values
    )
    return enter(data, options, Job((), threads))


def enter(
    data: Any,
    given: Options,
    job: Job,
    defaults: Options = AUTOMATIC,
    *,
    for_model: bool = False,
    only: Sequence[Label] | None = None,
) -> Prepared:
    """Prepare `data` unless they are prepared, and give `job` the labels of the core's vertices.

    `for_model` keeps duplicates apart and warns of nothing. With `only`, no other variables are read.
    """
    given.check()
    if isinstance(data, Prepared):
        _refuse_changes(data, given)
        prepared = data
    else:
        prepared = _prepared(data, given, defaults, job, Use(for_model, only))
        for warning in prepared.vertices.warnings if not for_model else ():
            warned(warning)
    job.labels = prepared.variables.labels
    if callable(prepared.options.test):
        job.threads = job.threads or 1
    return prepared


def prepare_for(
    graph: Graph, data: Any, *, threads: int | None = None, **shared: Unpack[SharedOptions]
) -> Prepared:
    """The data for a model of `graph`: as its learner prepared them, or as they are if it was drawn."""
    given, job = Options(**shared), Job((), threads)
    refuse_oracle(data)
    remembered, plan = preparation_of(graph)
    if remembered is None or isinstance(data, Prepared):
        observed = [label for label in graph.nodes if label not in graph.latent | graph.selected]
        return enter(data, given, job, LINEAR, for_model=True, only=observed)
    given.check()
    defaults = Options(**remembered)
    if isinstance(data, Covariance):
        return Prepared(
            data, given.over(replace(defaults, test="auto", **dict.fromkeys(OF_ROWS))), threads=threads
        )
    options = given.over(defaults)
    table = read_table(data, graph.nodes, **options.reading())
    if stays_sparse(table, options):
        return Prepared(table, options, threads=threads)
    sheet = first_worksheet(table, job)
    if plan is None or given.given() or options.missing != plan.options.missing:
        plan, sheet = fit_plan(sheet, options, for_model=False)
    else:
        sheet = plan.transform(sheet)
    return Prepared(table, options, sheet, plan)


def refuse_oracle(data: Any) -> None:
    """For work that needs numbers."""
    if isinstance(data, Oracle):
        raise DataError("an Oracle has no numbers; ask its graph's m_separated, or pass rows or a Covariance")


def remember(graph: Graph, data: Prepared) -> None:
    """Make a learned graph remember how its data were prepared."""
    options = data.options
    # A likelihood has no use for a test of its own, nor for rows that differ from test to test.
    test = options.test if options.test in ("auto", "rank", "gaussian", "pearson", "pcalg") else "linear"
    missing = "use" if options.missing == "testwise" else options.missing
    set_preparation(graph, replace(options, test=test, missing=missing).given(), data.plan)


def _prepared(data: Any, given: Options, defaults: Options, job: Job, use: Use) -> Prepared:
    options, threads = given.over(defaults), job.threads or None
    if isinstance(data, Oracle):
        given.refuse("an Oracle", "test", "missing", "covariates", "factors", *OF_ROWS)
    elif callable(options.test):
        given.refuse("your own test", "missing", "covariates", "factors", *OF_ROWS)
    if isinstance(data, Oracle | Covariance) or callable(options.test):
        return Prepared(data, options, threads=threads, use=use)
    table = read_table(data, use.only, **options.reading())
    if options.test == "categorical":
        given.refuse("categorical data", "factors", "groups", "level", "depth")
        return Prepared(table, options, threads=threads)
    if not use.for_model and _are_all_levels(data, table, options):
        given.refuse("categorical data", "factors")
        return Prepared(table, replace(options, test="levels"), threads=threads)
    if not use.for_model and stays_sparse(table, options):
        return Prepared(table, options, threads=threads)
    plan, sheet = fit_plan(first_worksheet(table, job), options, for_model=use.for_model)
    return Prepared(table, options, sheet, plan, use=use)


def _are_all_levels(data: Any, table: Table, options: Options) -> bool:
    """Whether the test is G² without being asked for."""
    if options.test not in ("auto", "pcalg") or table.groups is not None:
        return False
    if isinstance(data, np.ndarray):
        return bool(data.dtype.kind == "b")
    are_ordered = options.test == "auto" and bool(table.ordered)
    return 0 < len(table.levels) == len(table.names) and not are_ordered


def _refuse_changes(data: Prepared, given: Options) -> None:
    def is_the_same(name: str, value: object) -> bool:
        return (
            isinstance(value, str | int)
            and isinstance(old := getattr(data.options, name), str | int)
            and value == old
        )

    if changed := [name for name, value in given.given().items() if not is_the_same(name, value)]:
        raise DataError(f"the data are prepared already; give {listing(changed)} to prepare() instead")
