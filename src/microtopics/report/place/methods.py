"""The methods paragraph of a placement's report."""

from microtopics.atlas.model import AtlasModel
from microtopics.atlas.placement import Placement
from microtopics.core.errors import counted
from microtopics.report.references import cite
from microtopics.topics.topics import topics_of


def methods(placement: Placement) -> str:
    """How these results were made, in words for a paper."""
    model, topics = placement.model, topics_of(placement.model)
    placed = counted(int(placement.matched.usable.sum()), "sample")
    parts = [
        f"The features of {placed} were added up by {topics.taxa.rank} and matched to the "
        f"{len(topics.taxa):,} taxa of the model."
    ]
    if isinstance(model, AtlasModel):
        kind = (
            f"correspondence latent Dirichlet allocation ({cite('blei_jordan2003', 'higashi2018')})"
            if topics.words
            else f"latent Dirichlet allocation ({cite('blei2003')})"
        )
        parts.append(
            f"The model is an atlas of {len(model.samples):,} reference samples and "
            f"{len(topics)} topics, fitted by {kind}."
        )
    else:
        parts.append(
            f"The model is a latent Dirichlet allocation ({cite('blei2003')}) of {len(topics)} "
            "topics that was fitted to other samples."
        )
    if placement.sources is not None:
        parts.append(
            f"Each sample's reads were split among {placement.sources.shape[1] - 1} environments "
            "and an unknown source. The confidence in its environment was calibrated on "
            "reference samples that were left out of training."
        )
    parts.append(
        "Each source's reads were then split among that environment's own topics."
        if placement.nesting
        else "Each sample's topic shares were estimated with the topics held fixed."
    )
    if placement.controls is not None:
        parts.append("The share of reads from contaminants was estimated from the run's blanks.")
    if placement.chains is not None:
        parts.append(f"The shares were also sampled by Gibbs chains ({cite('griffiths2004')}).")
    return " ".join(parts)
