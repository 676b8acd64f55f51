"""Running a microtopics command on artifacts, and turning its output into artifacts."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from q2_types.feature_data import TSVTaxonomyFormat
from q2_types.feature_table import BIOMV210Format

from q2_microtopics.framework import Metadata
from q2_microtopics.results import MicrotopicsDirectoryFormat


def run(command: str, given: dict[str, Any], tables: tuple[str, ...] = ()) -> tuple[Any, ...]:
    """The results and the report of an action that was `given` these arguments.

    The BIOM files named in `tables` follow them, as feature tables.
    """
    options = {name: value for name, value in given.items() if value is not None}
    context, table = options.pop("ctx"), options.pop("table")
    if "taxonomy" in options:
        options["taxonomy"] = options["taxonomy"].view(TSVTaxonomyFormat)
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch, "out")
        arguments = [command, str(biom := table.view(BIOMV210Format)), f"--out={out}"]
        for name, value in options.items():
            if isinstance(value, Metadata):
                value = value.save(str(Path(scratch, f"{name}.tsv")))
            flag = "-k" if name == "n_topics" else f"--{name.replace('_', '-')}="
            arguments += [f"{flag}{one}" for one in (value if isinstance(value, list) else [value])]
        _call(arguments)
        del biom  # QIIME 2 may remove a view's file as soon as the view is gone.
        features = [
            context.make_artifact("FeatureTable[Frequency]", str(out / name), BIOMV210Format)
            for name in tables
        ]
        results = context.make_artifact(
            "SampleData[MicrotopicsResults]", str(out), MicrotopicsDirectoryFormat
        )
    (report,) = context.get_action("microtopics", "report")(results)
    return (results, report, *features)


def _call(arguments: list[str]) -> None:
    program = shutil.which(os.environ.get("MICROTOPICS", "microtopics"))
    if program is None:
        raise RuntimeError(
            "The microtopics command was not found. Put it on the PATH, or set the variable "
            "MICROTOPICS to its path."
        )
    # The command has its own Python, which must not be sent to QIIME 2's libraries.
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run([program, *arguments], env=environment, capture_output=True, text=True)
    sys.stderr.write(done.stderr)
    if done.returncode:
        _, found, cause = done.stderr.rpartition("error: ")
        raise ValueError(cause.strip() if found else done.stderr)
