"""Giving every command the options for reading tables and for replacing results."""

import inspect
from collections.abc import Callable
from contextvars import ContextVar
from functools import wraps
from typing import Any

from microtopics.cli import options

# By the names of `read_table`'s parameters.
READING = {
    "taxonomy": options.Taxonomy,
    "metadata": options.Metadata,
    "where": options.Where,
    "samples_in": options.Orientation,
    "samples": options.Samples,
    "features": options.Features,
    "lineages": options.Lineages,
    "metadata_id": options.MetadataId,
    "units": options.Units,
    "sheet": options.Sheet,
}

given_options: ContextVar[dict[str, Any]] = ContextVar("given_options")


def with_shared_options(command: Callable[..., None]) -> Callable[..., None]:
    """`command` with the reading options if it takes `tables`, and ``--force`` if it takes `out`.

    The command does not receive them. `cli.console.Console` finds them in `given_options`.
    """
    own = inspect.signature(command).parameters
    shared: dict[str, tuple[Any, Any]] = {}
    if "tables" in own:
        shared = {name: (option, None) for name, option in READING.items()}
        shared["names_dmp"] = (options.Names, None)
    if "out" in own:
        shared["force"] = (options.Force, False)
    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, annotation=option, default=default)
        for name, (option, default) in shared.items()
        if name not in own
    ]

    @wraps(command)
    def run(**given: Any) -> None:
        given_options.set(given)
        command(**{name: given[name] for name in own})

    parameters = [*own.values(), *added]
    vars(run)["__signature__"] = inspect.Signature(parameters)
    run.__annotations__ = {one.name: one.annotation for one in parameters}
    return run
