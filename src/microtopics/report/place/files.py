"""The files of a placement, for the command and the server alike."""

from collections.abc import Iterable

from microtopics.atlas.atlas import Atlas
from microtopics.atlas.placement import Placement
from microtopics.core.errors import counted
from microtopics.core.progress import Message
from microtopics.report.folder import Content
from microtopics.report.model_view import model_view, samples_view
from microtopics.report.page import Remark, Section, render_page
from microtopics.report.payload import to_json
from microtopics.report.place.methods import methods
from microtopics.report.place.summary import flags, overview
from microtopics.report.place.view import placed_view
from microtopics.report.privacy import shareable
from microtopics.tables.columns import column

_MAX_CONTROL_TAXA = 15


def placement_files(
    placement: Placement,
    messages: Iterable[Message] = (),
    *,
    view: str = "",
) -> dict[str, Content]:
    """The result tables and report.html, by file name; `view` is as for `placement_report`."""
    report = placement_report(placement, messages, view=view)
    return {**placement.files(), "report.html": report}


def placement_figures(placement: Placement) -> dict[str, int]:
    """The headline figures of run.json."""
    return {
        "n_topics": placement.topics.shape[1],
        "n_samples": len(placement.samples),
        "n_placed": int(placement.matched.usable.sum()),
    }


def placement_report(
    placement: Placement,
    messages: Iterable[Message] = (),
    *,
    view: str = "",
) -> str:
    """The report as HTML. It opens with the choices in `view`, as after the ``#`` of an address."""
    model, table, subject = placement.model, placement.table, placement.subject
    named = filter(None, [*placement.show, subject, placement.time])
    metadata = shareable(table, named, subject and column(table, subject).name)
    data = {
        "model": model_view(model),
        "samples": samples_view(model) if isinstance(model, Atlas) else None,
        "placed": placed_view(placement, metadata),
        "view": view,
    }
    ids = placement.samples.index
    title = counted(len(ids), "sample")
    title += " on the atlas" if isinstance(model, Atlas) else " by a cohort's topics"
    remarks = [Remark(text, ids[rows]) for text, _, rows in flags(placement)]
    sections = [Section("Summary", [[*overview(placement), *remarks]]), *_controls(placement)]
    return render_page(
        title,
        sections,
        messages,
        methods=methods(placement),
        holds=metadata.holds,
        data=to_json(data).decode(),
    )


def _controls(placement: Placement) -> list[Section]:
    if placement.controls is None:
        return []
    headings = {
        "in_controls": "% of controls",
        "in_samples": "% of samples",
        "from_controls": "% of samples, from controls",
    }
    taxa = placement.controls.taxa.head(_MAX_CONTROL_TAXA).set_index("name").rename_axis("Taxon")
    text = (
        "The features of your controls that account for most reads in the other samples, as mean "
        "shares. A contaminant is commoner in controls than in samples."
    )
    return [Section("Controls", [text, 100 * taxa[list(headings)].rename(columns=headings)])]
