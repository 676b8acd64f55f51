"""What QIIME 2 is told about the plugin. Each parameter is the command's option of that name."""

from __future__ import annotations

from collections.abc import Callable
from inspect import signature
from typing import Any

from q2_types.feature_data import FeatureData, Taxonomy
from q2_types.feature_table import FeatureTable, Frequency, RelativeFrequency
from q2_types.sample_data import SampleData

from q2_microtopics import __version__, actions, results
from q2_microtopics.framework import api

RESULTS = SampleData[results.MicrotopicsResults]
PARAMETERS = {
    "metadata": (api.Metadata, "Columns about the samples."),
    "where": (api.List[api.Str], "Use only the samples that meet each COLUMN=VALUE1,VALUE2."),
    "controls": (api.Str, "The run's blanks, as COLUMN=VALUE1,VALUE2."),
    "mock": (api.Str, "The run's mock communities, as COLUMN=VALUE."),
    "batch": (api.Str, "The column of extraction batches."),
    "plate": (api.Str, "The column of plates."),
    "well": (api.Str, "The column of wells, such as B7."),
    "concentration": (api.Str, "The column of DNA concentrations."),
    "expect": (api.Str, "The column that says what each sample should be."),
    "label": (api.Str, "The column of the groups to tell apart."),
    "positive": (api.Str, "The group that counts as a case."),
    "subject": (api.Str, "The column of each sample's person, family or cage."),
    "time": (api.Str, "The column that puts each subject's samples in order."),
    "study": (api.Str, "The column of studies, if there are several."),
    "column": (api.List[api.Str], "Test and show only these columns."),
    "adjust": (api.List[api.Str], "Columns to adjust for, such as age."),
    "n_topics": (api.Str, "The number of topics, or a range to choose from, such as 2:12."),
    "rank": (
        api.Str,
        "Add features up at this rank, or keep them with 'feature'. Genus by default.",
    ),
    "seed": (api.Int % api.Range(0, None), "The seed of all random choices."),
    "jobs": (api.Int % api.Range(1, None), "The number of threads. Results do not depend on it."),
}

plugin = api.Plugin(
    name="microtopics",
    version=__version__,
    website="",
    package="q2_microtopics",
    short_description="Explain samples as mixtures of sub-communities.",
    description=(
        "Place samples on an atlas of environments, check a sequencing run, describe a cohort by "
        "its topics, and tell groups apart."
    ),
)
plugin.register_semantic_types(results.MicrotopicsResults)
plugin.register_formats(results.MicrotopicsFileFormat, results.MicrotopicsDirectoryFormat)
plugin.register_semantic_type_to_format(RESULTS, results.MicrotopicsDirectoryFormat)
plugin.register_transformer(results.as_metadata)
plugin.visualizers.register_function(
    function=results.report,
    inputs={"results": RESULTS},
    parameters={},
    name="Show the report of earlier results",
    description="Show the report that is stored with an action's results.",
)


def _register(action: Callable[..., Any], amounts: Any, **more_outputs: tuple[Any, str]) -> None:
    names = [name for name in signature(action).parameters if name in PARAMETERS]
    outputs = {
        "results": (RESULTS, "Every table of results. It also serves as sample metadata."),
        "report": (api.Visualization, "The report."),
        **more_outputs,
    }
    plugin.pipelines.register_function(
        function=action,
        inputs={"table": FeatureTable[amounts], "taxonomy": FeatureData[Taxonomy]},
        input_descriptions={
            "table": "The abundances.",
            "taxonomy": "The features' lineages, unless the table was collapsed to taxa.",
        },
        parameters={name: PARAMETERS[name][0] for name in names},
        parameter_descriptions={name: PARAMETERS[name][1] for name in names},
        outputs=[(name, semantic_type) for name, (semantic_type, _) in outputs.items()],
        output_descriptions={name: text for name, (_, text) in outputs.items()},
        name=action.__doc__,
        description=f"{action.__doc__}, as the command 'microtopics {action.__name__}' does.",
    )


for _action in (actions.place, actions.fit, actions.classify):
    _register(_action, Frequency | RelativeFrequency)
_register(
    actions.check,
    Frequency,
    cleaned_table=(FeatureTable[Frequency], "The samples without their contaminants."),
)
