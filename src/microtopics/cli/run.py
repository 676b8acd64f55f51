"""The commands that write an output folder: reading their tables, and writing their results."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from microtopics.cli.console import Console
from microtopics.core import progress
from microtopics.core.checkpoint import checkpoints
from microtopics.report.exports import with_exports
from microtopics.report.folder import Content, check_folder, write_folder
from microtopics.report.page import reporting_on
from microtopics.report.record import run_record
from microtopics.tables.io.read import read_table
from microtopics.tables.table import Table


@dataclass(kw_only=True)
class Run(Console):
    """A run of the `command`."""

    command: str

    @cached_property
    def inputs(self) -> list[Path]:
        """Every file that the options name, those in a folder of tables included."""
        given = (value for name, value in self.options.items() if name != "out")
        paths = [*self.options.get("tables", ()), *(one for one in given if isinstance(one, Path))]
        within = (sorted(path.iterdir()) if path.is_dir() else [path] for path in paths)
        return [file for files in within for file in files if file.is_file()]

    def read(self) -> Table:
        """The table that the shared options describe."""
        return read_table(self.options["tables"], **self.reading)

    def write(self, files: Mapping[str, Content], **figures: Any) -> None:
        """Write the output folder, with the headline `figures` in run.json."""
        files, inputs = with_exports(self.command, files), self.inputs
        record = run_record(self.command, self.options, inputs, self.messages, figures)
        write_folder(self.options["out"], files, record, inputs, force=self.options["force"])
        report = Path(self.options["out"], "report.html" if "report.html" in files else "")
        progress.step(f"Done: see {report}")


@contextmanager
def running(command: str) -> Iterator[Run]:
    """Run a command's body, once its output folder has been found fit."""
    run = Run(command=command)
    out, tables = run.options["out"], run.options.get("tables", ())
    check_folder(out, command, force=run.options["force"])
    with reporting_on(tables, run.inputs), checkpoints(out / ".checkpoints"), run.working():
        yield run
