"""A command's output folder as an artifact, which QIIME 2 also takes for sample metadata."""

import shutil
from pathlib import Path

from q2_types.sample_data import SampleData

from q2_microtopics.framework import Metadata, api

MicrotopicsResults = api.SemanticType("MicrotopicsResults", variant_of=SampleData.field["type"])


class MicrotopicsFileFormat(api.model.BinaryFileFormat):
    """A file as microtopics wrote it."""

    def _validate_(self, level: str) -> None:
        """The folder's run.json has each file's checksum, and QIIME 2 keeps its own."""


class MicrotopicsDirectoryFormat(api.model.DirectoryFormat):
    """All that a command wrote."""

    samples = api.model.File("qiime2_metadata.tsv", format=MicrotopicsFileFormat)
    page = api.model.File("report.html", format=MicrotopicsFileFormat)
    others = api.model.FileCollection(
        r"(?!qiime2_metadata\.tsv$|report\.html$).+", format=MicrotopicsFileFormat
    )

    @others.set_path_maker
    def other_path(self, name: str) -> str:
        return name


def as_metadata(results: MicrotopicsDirectoryFormat) -> Metadata:
    """Each sample's results and topic shares."""
    return Metadata.load(str(results.path / "qiime2_metadata.tsv"))


def report(output_dir: str, results: MicrotopicsDirectoryFormat) -> None:
    """Show the report. The tables stay out, since a visualization is made to be sent on."""
    shutil.copyfile(str(results.path / "report.html"), Path(output_dir, "index.html"))
