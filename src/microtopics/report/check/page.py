"""The page that a sequencing core sends to its customer. It opens with the verdict."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from microtopics.contamination.wording import percent
from microtopics.core.errors import counted
from microtopics.core.progress import Message
from microtopics.core.sparse import scale_rows
from microtopics.quality.check import RunCheck
from microtopics.quality.verdicts import CONTAMINATED, LEAKED, judge
from microtopics.report.check.charts import composition_bars, share_scatter
from microtopics.report.check.plates import plate_maps
from microtopics.report.page import Block, SampleNote, Section, render_page
from microtopics.report.privacy import Holds, neutral_labels
from microtopics.report.references import cite
from microtopics.report.table import DataTable
from microtopics.tables.features import add_columns
from microtopics.tables.table import Table

_MAX_BARS, _MAX_TAXA, _MAX_ROWS, _MAX_SENTENCES = 20, 12, 200, 25
_ADVICE = {
    "drop": "To drop",
    "repeat": "To repeat",
    "check label": "To check against your records",
    "review run": "Mocks that went wrong",
}


def check_page(checked: RunCheck, messages: Iterable[Message]) -> str:
    """The report. Subjects appear only under neutral labels."""
    samples = _shareable_samples(checked)
    columns = dict(checked.sheet.columns)
    subject = columns.pop("subject", None)
    sections = {
        "Verdict": _verdict(checked, samples),
        "Plate maps": _plates(checked, samples),
        "Contamination": _contamination(checked, samples),
        "Contaminants": _contaminants(checked),
        "Leaks between samples": _leaks(checked),
        "Mock communities": _mocks(checked),
        "All samples": _all_samples(checked, samples),
    }
    filled = [Section(title, list(blocks)) for title, blocks in sections.items()]
    # The verdict lists the checks that were not run, and the contamination section its reliability.
    told = ("Not run:", checked.contamination.reliability or "Not run:")
    return render_page(
        "Check of a sequencing run",
        [section for section in filled if section.blocks],
        [one for one in messages if one.level == "warning" or not one.text.startswith(told)],
        methods=_methods(checked),
        holds=Holds(list(columns.values()), subject),
    )


def _shareable_samples(checked: RunCheck) -> pd.DataFrame:
    facts = checked.facts
    neutral = dict(zip(facts["subject"], neutral_labels(facts["subject"]), strict=True)) | {"": ""}
    facts = facts.assign(
        **{name: facts[name].map(neutral) for name in ("subject", "likely_subject")}
    )
    return facts.join(judge(facts, checked.leakage, checked.min_reads, checked.blank_reads))


def _verdict(checked: RunCheck, samples: pd.DataFrame) -> Iterator[Block]:
    tally = checked.tally
    yield {"pass": tally["pass"], "with a warning": tally["warn"], "fail": tally["fail"]}
    yield checked.summary()
    failed = samples[samples["verdict"] == "fail"]
    if len(failed) > _MAX_SENTENCES:
        yield "These fail:"
        yield failed.sort_values("advice", kind="stable")[["advice", "reasons"]]
    else:
        for advice, heading in _ADVICE.items():
            if len(rows := failed["reasons"][failed["advice"] == advice]):
                yield f"{heading}:"
                yield [SampleNote(str(name), reasons) for name, reasons in rows.items()]
    if len(warned := samples[samples["verdict"] == "warn"]):
        yield "These have a warning. They can be used, unless the reason bears on your question:"
        yield warned.sort_values("advice", kind="stable")[["advice", "reasons"]]
    if len(skipped := checked.checks["needs"][~checked.checks["run"]]):
        yield "Not checked, so a pass says nothing of these:"
        yield [f"{str(check).capitalize()}: needs {needs}." for check, needs in skipped.items()]


def _plates(checked: RunCheck, samples: pd.DataFrame) -> Iterator[Block]:
    if (wells := checked.sheet.wells) is not None and wells.known.any():
        yield plate_maps(samples, wells, checked.leakage)


def _contamination(checked: RunCheck, samples: pd.DataFrame) -> Iterator[Block]:
    shares = samples["contaminant_share"][samples["role"] == "sample"].dropna()
    if shares.empty:
        return
    n_contaminated = (shares >= CONTAMINATED[0]).sum()
    yield (
        f"Cleaning removed {percent(shares.mean())} of a sample on average, and "
        f"{percent(CONTAMINATED[0])} or more from {counted(n_contaminated, 'sample')}. "
        f"{checked.contamination.reliability} What is left is in cleaned.tsv and cleaned.biom."
    )
    axes = {"Reads": checked.table.reads, "DNA concentration": checked.sheet.concentrations}
    if known := {name: one for name, one in axes.items() if one is not None and (one > 0).any()}:
        yield share_scatter(samples, known)
    worst = shares[(shares >= 0.01) & (shares < 1)].sort_values(ascending=False, kind="stable")
    if len(worst):
        rows = np.unique(np.linspace(0, len(worst) - 1, _MAX_BARS).round().astype(int))
        chosen = worst.iloc[rows]
        before, after = (
            _by_taxon(one, chosen.index) for one in (checked.table, checked.cleaned_table)
        )
        leading = (before.mean() + after.mean() / 2).nlargest(_MAX_TAXA).index
        taxa = (before - after).mean()[leading].sort_values(kind="stable").index
        labels = [f"{name} ({percent(share)})" for name, share in chosen.items()]
        which = "The" if len(chosen) == len(worst) else f"An even spread of {len(chosen)} of the"
        yield composition_bars(
            {
                "Before cleaning": before[taxa].set_axis(labels),
                "After": after[taxa].set_axis(labels),
            },
            f"{which} {counted(len(worst), 'sample')} that lost 1% or more, with the share lost.",
        )


def _by_taxon(table: Table, ids: pd.Index) -> pd.DataFrame:
    """These samples' shares by genus, or by feature where there is no lineage."""
    shares = scale_rows(table.counts[table.index.get_indexer(ids)])
    pairs = zip(table.feature_ids, table.lineages, strict=True)
    codes, names = pd.factorize(
        np.array([one.genus or one.name or name for name, one in pairs], object)
    )
    return pd.DataFrame(add_columns(shares, codes, len(names)).toarray(), ids, names)


def _contaminants(checked: RunCheck) -> Iterator[Block]:
    features = checked.contaminants
    if features.empty or (not checked.contamination.judged and not features["removed"].any()):
        return
    shown = features[
        features[["share_removed", "in_blanks"]].max(axis=1).rank(method="first", ascending=False)
        <= _MAX_ROWS
    ]
    yield (
        f"{counted((features['removed'] > 0).sum(), 'feature')} lost reads. A feature can be both "
        "real and a contaminant, and then loses only the reads that the evidence accounts for. "
        "Features that are common in the blanks but were kept are listed too."
        + (
            f" These are the {len(shown)} largest; contaminants.tsv has all."
            if len(shown) < len(features)
            else ""
        )
    )
    headings = {"removed": "Its reads removed", "share_removed": "Mean share of a sample"}
    table = shown[["name", "action", *headings, "evidence"]].rename(columns=headings)
    table = table if checked.table.has_lineages else table.drop(columns="name")
    if (table.index.str.len() > 80).any() and checked.table.has_lineages:
        table = table.set_index("name")
    yield DataTable(table, percent=list(headings.values()))


def _leaks(checked: RunCheck) -> Iterator[Block]:
    leaks = checked.leakage
    if leaks.empty:
        yield "No leak was found. Small ones, and those between similar samples, can be missed."
        return
    yield (
        f"{counted(len(leaks), 'leak')} found. The rate is the share of the target that came from "
        f"the source. Leaked reads are not removed. Under {percent(LEAKED[0])} there is no warning."
    )
    if (wells := checked.sheet.wells) is not None:
        names = pd.Series(wells.names, checked.table.index)
        leaks = leaks.assign(
            source_well=leaks["source"].map(names), target_well=leaks["target"].map(names)
        )
    yield DataTable(leaks, percent=["rate", "probability"])


def _mocks(checked: RunCheck) -> Iterator[Block]:
    if checked.mocks is None or checked.mock_taxa is None:
        return
    yield (
        "Mocks are judged before cleaning. The bias is the typical factor by which a member's "
        "share is off; mock_taxa.tsv has it for each member."
    )
    yield DataTable(checked.mocks, percent=["foreign_share"])
    members = checked.mock_taxa[checked.mock_taxa["status"] != "foreign"]
    for name, wells in checked.mocks.groupby("composition", sort=False):
        rows = members.loc[wells.index[:_MAX_BARS]]
        expected = rows.groupby("taxon", sort=False)["expected"].first().nlargest(_MAX_BARS)
        observed = rows.pivot_table("observed", "sample_id", "taxon", sort=False)[expected.index]
        bars = pd.concat([expected.to_frame("Expected").T, observed])
        yield composition_bars({str(name): bars}, "What the mocks should hold, and what was read.")


def _all_samples(checked: RunCheck, samples: pd.DataFrame) -> Iterator[Block]:
    sheet = checked.sheet
    table = samples.assign(plate=sheet.plates, well=sheet.wells and sheet.wells.names)
    shares = ["contaminant_share", "leaked_share", "mislabelled"]
    table = table[
        ["role", "label", "subject", "plate", "well", "verdict", "reads", *shares, "reasons"]
    ]
    used = table.columns[(table.notna() & (table != "")).any()]
    filters = table[used.intersection(["verdict", "role", "label", "plate"])]
    yield DataTable(table[used], filters, percent=shares, linked=True)


def _methods(checked: RunCheck) -> str:
    sheet, found, run = checked.sheet, checked.contamination, checked.checks["run"]
    parts = [
        f"A table of {counted(len(checked.table), 'sample')}, with its controls, and "
        f"{counted(checked.table.shape[1], 'feature')} was checked with microtopics check."
    ]
    if found.judged:
        blanks = counted(int(found.used.sum()), "blank")
        blanks += "" if sheet.batches is None else " (by batch)"
        elsewhere = "other laboratories' blanks and in public studies of similar samples"
        evidence = {
            f"its share in {blanks}": found.used.any(),
            f"its trend with DNA concentration ({cite('davis2018')})": sheet.concentrations
            is not None,
            f"its taxon's share in {elsewhere}": checked.table.has_lineages,
        }
        given = "".join(f"{text}, " for text, used in evidence.items() if used)
        parts.append(
            "The contaminant fraction of each feature in each sample was estimated by small neural "
            f"networks, trained on simulated runs, from {given}and its covariation with the other "
            "contaminants. That fraction of its reads was removed."
        )
    if any("at your request" in text for text in checked.contaminants["evidence"]):
        parts.append("Some features were kept or removed by hand, as contaminants.tsv records.")
    if run["sample types"]:
        parts.append("Labels were checked by each sample's similarity to the others of each type.")
    if run["subjects"]:
        parts.append("Each sample was compared with those of its own and of other subjects.")
    parts.append(
        "Leaks were called where a source's features appear in a target at one fixed ratio, with a "
        "posterior probability of 0.5 or more against chance and natural sharing."
    )
    if checked.mocks is not None:
        parts.append(
            f"Mocks were compared by genus with {', '.join(checked.mocks['composition'].unique())}."
        )
    parts.append(
        f"A sample is flagged from {percent(CONTAMINATED[0])} contaminant or {percent(LEAKED[0])} "
        f"leaked reads, and fails from {percent(CONTAMINATED[1])} or {percent(LEAKED[1])}."
    )
    if run["depth"]:
        parts.append(f"Samples with under {checked.min_reads:,} reads were flagged as shallow.")
    return " ".join(parts)
