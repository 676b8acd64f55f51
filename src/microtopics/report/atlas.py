"""The report of a newly built atlas."""

from collections.abc import Iterable, Iterator

import pandas as pd

from microtopics.atlas.atlas import Atlas
from microtopics.atlas.corpus import STUDY_WEIGHT
from microtopics.atlas.relations import environment_topics
from microtopics.core.errors import counted
from microtopics.core.progress import Message
from microtopics.report.model_view import model_view, samples_view
from microtopics.report.page import Section, render_page
from microtopics.report.payload import to_json
from microtopics.report.privacy import Holds
from microtopics.report.references import cite


def atlas_report(
    atlas: Atlas,
    messages: Iterable[Message] = (),
    curve: pd.DataFrame | None = None,
    paired: pd.DataFrame | None = None,
) -> str:
    """The report as HTML.

    `curve` is the held-out perplexity of each number of topics tried, and `paired` has the sources
    of the samples that were traced to their own.
    """
    data = {"model": model_view(atlas), "samples": samples_view(atlas), "placed": None}
    options = atlas.training
    # The atlas has no other metadata than these columns, all of which the user named.
    named = [options["label"], options["study"], *options["text"], *atlas.details]
    return render_page(
        f"An atlas of {counted(len(atlas.samples), 'sample')}",
        list(_sections(atlas, curve, paired)),
        messages,
        methods=_methods(atlas, curve, paired),
        holds=Holds(columns=list(dict.fromkeys(filter(None, named)))),
        data=to_json(data).decode(),
    )


def _methods(atlas: Atlas, curve: pd.DataFrame | None, paired: pd.DataFrame | None) -> str:
    topics, options = atlas.topics, atlas.training
    unit = (
        "features" if topics.taxa.rank == "feature" else f"taxa at the rank of {topics.taxa.rank}"
    )
    model = f"latent Dirichlet allocation ({cite('blei2003')})"
    if topics.words:
        model = (
            f"correspondence LDA ({cite('blei_jordan2003')}), with {len(topics.words):,} words "
            "from the samples' descriptions"
        )
    within = ""
    if topics.environments:
        within = f", separately within each of the {len(topics.by_environment)} environments"
    sentences = [
        f"An atlas in the manner of {cite('higashi2018')} was built from "
        f"{counted(len(atlas.samples), 'sample')} and {len(topics.taxa):,} {unit}.",
        f"{counted(len(topics), 'topic')} were fitted by {model}{within} "
        f"(seed {topics.settings.seed}).",
    ]
    if curve is not None:
        sentences.append(
            f"The number of topics was chosen by held-out perplexity among {len(curve)} values "
            f"from {curve.index.min()} to {curve.index.max()}."
        )
    if options["study"]:
        sentences.append(f"A study counted as at most {STUDY_WEIGHT} samples of an environment.")
    if topics.environments:
        sentences.append(
            "Each sample's reads were divided among the environments by source tracking, and each "
            "part among that environment's topics."
        )
    if options.get("sketches"):
        sentences.append("Model-written tables of habitats and typical communities were also used.")
    if paired is not None:
        sentences.append(
            f"{counted(len(paired), 'unlabelled sample')} were each traced to the labelled "
            "samples that they were paired with."
        )
    inputs = "the square roots of the topic shares"
    if atlas.embedding is not None:
        inputs = "the samples' sources and the principal components of their taxa's fourth roots"
    return " ".join([*sentences, f"The map is a parametric t-SNE of {inputs}."])


def _sections(
    atlas: Atlas, curve: pd.DataFrame | None, paired: pd.DataFrame | None
) -> Iterator[Section]:
    topics = atlas.topics
    distinct = {name: len(set(atlas.samples[name]) - {""}) for name in ("environment", "study")}
    sizes = {
        "samples": len(atlas.samples),
        "topics": len(topics),
        "taxa": len(topics.taxa),
        "words": len(topics.words),
        "environments": distinct["environment"],
        "studies": distinct["study"],
    }
    use = "To explain new samples by this atlas: microtopics place TABLE --model model.h5 -o DIR"
    yield Section("Summary", [{label: size for label, size in sizes.items() if size}, use])
    if paired is not None:
        text = (
            "The percentage of each unlabelled sample's reads from its own sources. "
            "source_intervals.tsv has the intervals, and source_taxa.tsv the taxa behind them."
        )
        yield Section("Sources of the paired samples", [text, (100 * paired).round(1)])
    if atlas.labelled:
        yield _checks(atlas.readouts.checks)
    if topics.words and distinct["environment"] and not topics.environments:
        yield _associations(atlas)
    if curve is not None:
        yield _number_of_topics(curve, len(topics))


def _checks(checks: pd.DataFrame) -> Section:
    text = (
        "Each environment's samples, judged while they were left out of training. One that is "
        "often mistaken for another cannot be told from it in new samples either. "
        "source_checks.tsv has all the shares."
    )
    shares = checks[[name for name in checks if name.startswith("to ")]]
    own = [shares.loc[label, f"to {label}"] for label in checks.index]
    others = [shares.loc[label].drop(f"to {label}").dropna().nlargest(1) for label in checks.index]
    columns = {
        "samples": checks["samples"],
        "% named rightly": 100 * checks["called_right"],
        "% of reads traced to itself": [round(100 * share, 1) for share in own],
        "most of the rest goes": ["".join(other[other >= 0.001].index) for other in others],
    }
    return Section("Can the environments be told apart?", [text, pd.DataFrame(columns)])


def _associations(atlas: Atlas) -> Section:
    text = (
        "A topic goes with an environment if it gives the words of its name a probability over "
        "5%. Those topics dominate a sample if together they are over half of it."
    )
    headings = {"dominated": "samples dominated", "dominated_own": "of which its own"}
    return Section(
        "Environments' topics", [text, environment_topics(atlas).rename(columns=headings)]
    )


def _number_of_topics(curve: pd.DataFrame, chosen: int) -> Section:
    # Only this section needs matplotlib, which is slow to import.
    from microtopics.report.plots.scan import perplexity_curve
    from microtopics.report.plots.style import picture

    caption = f"Perplexity of held-out reads; lower is better. The atlas has {chosen} topics."
    return Section("Number of topics", [picture(perplexity_curve(curve), caption)])
