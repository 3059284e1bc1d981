"""The next wave: a new file's rows, scored by the study's model and added after its own."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from ntma.corpus import Corpus
from ntma.corpus.matching import questions_of, settled, with_same_text
from ntma.corpus.waves import extended, shortened
from ntma.corpus.wording import quoted, quoted_list
from ntma.errors import InputError
from ntma.model.progress import Reporter
from ntma.study import mapping, store, training
from ntma.study.columns import describe_columns
from ntma.study.edits import tidy_name
from ntma.study.predictions import count_statuses
from ntma.study.results import Results
from ntma.study.snapshot import Snapshot
from ntma.study.splitting import unit_codes
from ntma.study.store import Contents, Manifest, Store, Waves

Chosen: TypeAlias = Mapping[str, str | None]  # for a column of the study, the new file's, or None for none
FEWEST_TELLING_ANSWERS = 20  # that occur once: so many are not all written again by chance
# Of the answers that occur once in a sample, chance puts at most 1/e exactly once into another.
MOST_REPEATED_SHARE = 0.6


@dataclass(frozen=True)
class Joined:
    """A study's corpus with a new wave under it, which no model has read yet."""

    corpus: Corpus
    waves: Waves


def joined(old: Store, wave: Corpus, name: str | None = None, columns: Chosen | None = None) -> Joined:
    """Raises all that can be wrong with the wave's name, its columns and its rows."""
    waves = old.manifest.waves or Waves(_free_column(old.corpus), {"Wave 1": len(old.rows)})
    name = tidy_name(name or f"Wave {len(waves.sizes) + 1}")
    if name.casefold() in map(str.casefold, waves.sizes):
        raise InputError(f"This study already has a wave called “{name}”. Give another name.")
    chosen = {old.corpus.column_named(own): column for own, column in (columns or {}).items()}
    text = [column for own in old.corpus.roles.text if (column := chosen.pop(own, None))]
    if text:
        wave = wave.with_roles(text=text)
    wave = with_same_text(wave, old.corpus.roles.text, questions_of(old.corpus))
    matches = settled(old.corpus, wave, chosen, [waves.column])
    corpus = extended(old.corpus, wave, waves.column, (next(iter(waves.sizes)), name), matches)
    _check_new(corpus, waves)
    return Joined(corpus, Waves(waves.column, waves.sizes | {name: len(wave)}))


def _check_new(corpus: Corpus, earlier: Waves) -> None:
    """Short answers recur, so only a file that repeats most of a wave, outcome and dates too, is refused."""
    n_old = sum(earlier.sizes.values())
    cells = pd.DataFrame({"text": corpus.text_series})
    for role, values in (("label", corpus.labels), ("date", corpus.dates)):
        if values is not None and pd.notna(values[n_old:]).any():
            cells[role] = pd.Series(values).astype(str)
    rows = pd.util.hash_pandas_object(cells, index=False)[corpus.status == "ok"]
    new = rows.loc[n_old:].value_counts()
    for name, own in rows.loc[: n_old - 1].groupby(wave_of_rows(earlier), observed=True):
        counts = own.value_counts()
        again = new.reindex(counts.index, fill_value=0)
        holds_all = (again >= counts).all()
        if holds_all and new.sum() == len(own):
            raise InputError(f"These answers are in the study already, as “{name}”. Choose the next file.")
        telling = again[counts == 1]
        holds_most = holds_all or (telling == 1).mean() >= MOST_REPEATED_SHARE
        if holds_most and len(telling) >= FEWEST_TELLING_ANSWERS:
            n_repeated = again.clip(upper=counts).sum()
            raise InputError(
                f"This file holds {n_repeated:,} answers of “{name}” again, which would count twice. "
                "Export only the new rows, or train a new study on the whole file."
            )


def with_wave(
    old: Store, wave: Corpus, name: str | None, report: Reporter, columns: Chosen | None = None
) -> Contents:
    both = joined(old, wave, name, columns)
    new = training.read_wave(old.model, both.corpus, len(old.rows), report)
    weights = old.rows["finding_weight"]
    before: dict[str, Any] = {"first_file": old.corpus.file_name}
    if old.manifest.waves is None:
        before |= {"first_basis": old.manifest.findings_basis, "first_weight": float(weights.sum())}
    # Held-out rows now stand for their whole wave, beside all of this one.
    earlier = _reweighted(old.results, (old.rows["split"] != "unused").sum())
    manifest = replace(old.manifest, provenance=before | old.manifest.provenance)
    return _contents(old, manifest, both.corpus, both.waves, Results.joined([earlier, new]))


def without_last_wave(old: Store, expected: str | None = None) -> Contents:
    waves = old.manifest.waves
    if waves is None:
        raise InputError("This study has one wave, so there is none to remove.")
    sizes = dict(waves.sizes)
    name, _ = sizes.popitem()
    if expected not in (None, name):
        raise InputError(f"The last wave is “{name}”, and only that can be removed. Nothing was done.")
    n_rows = sum(sizes.values())
    if not old.rows["split"].iloc[n_rows:].isin(["later wave", "unused"]).all():
        raise InputError(
            f"This study was retrained with “{name}”, so its topics come from that wave too. "
            "Remove the wave from the study that it was retrained from, and retrain that."
        )
    facts = old.manifest.provenance
    corpus = shortened(old.corpus, n_rows, waves.column, facts.get("first_file"))
    results = old.results.head(n_rows)
    if len(sizes) > 1:
        return _contents(old, old.manifest, corpus, Waves(waves.column, sizes), results)
    # Format 2 did not note these, and then the weights stay, with the basis that is true of them.
    results = _reweighted(results, facts.get("first_weight", results.rows["finding_weight"].sum()))
    basis = facts.get("first_basis") or _basis(old.manifest, results.rows)
    kept = {key: value for key, value in facts.items() if not key.startswith("first_")}
    return _contents(old, replace(old.manifest, findings_basis=basis, provenance=kept), corpus, None, results)


def _reweighted(results: Results, total: float) -> Results:
    weights = results.rows["finding_weight"]
    if not weights.any():
        return results
    return replace(results, rows=results.rows.assign(finding_weight=weights * (total / weights.sum())))


def _contents(
    old: Store, manifest: Manifest, corpus: Corpus, waves: Waves | None, results: Results
) -> Contents:
    rows = results.rows.assign(unit=unit_codes(corpus))
    manifest = replace(
        manifest, waves=waves, row_counts=count_statuses(rows), columns=describe_columns(corpus)
    )
    if waves:
        basis = " ".join([_basis(manifest, rows, " of all waves"), *_gaps(corpus, waves)])
        manifest = replace(manifest, findings_basis=basis)
    return Contents(manifest, corpus, old.model, old.topics, replace(results, rows=rows))


def _basis(manifest: Manifest, rows: pd.DataFrame, scope: str = "") -> str:
    if not manifest.provenance["labels_shaped_topics"]:
        return f"All {(rows['split'] != 'unused').sum():,} answers{scope}."
    if scope:
        return "The later waves, and the rows of the first whose labels did not shape the topics."
    return "The answers whose labels did not shape the topics."


def _gaps(corpus: Corpus, waves: Waves) -> list[str]:
    """Which waves lack the outcome or the date, and so are left out of all that needs it."""
    gaps = []
    for name, values in ((corpus.roles.label, corpus.labels), (corpus.roles.date, corpus.dates)):
        if values is not None:
            has_any = pd.Series(pd.notna(values)).groupby(wave_of_rows(waves), observed=True).any()
            if lacking := has_any.index[~has_any].tolist():
                gaps.append(
                    f"There is no {quoted(name)} in {quoted_list(lacking)}, so findings on it omit that."
                )
    return gaps


def kept_files(old: Store, contents: Contents) -> dict[str, Any]:
    """The edits and results that outlast a change of waves. New texts join their neighbours on the map."""
    n_rows = len(contents.corpus)
    log = old.log
    points = old.points
    out_of_fold = old.out_of_fold
    summaries = old.read(store.SUMMARIES)
    if n_rows < len(old.rows):
        log = log.before_row(n_rows, old.scored.offsets[n_rows])
        summaries = {}  # they may quote the wave
        if points is not None:
            points = points[points.index < n_rows]
        if out_of_fold is not None:
            out_of_fold = out_of_fold[out_of_fold.index < n_rows]
    elif points is not None:
        points = mapping.extended(points, contents.results.shares, len(old.rows))
    return {
        store.EDITS: log,
        store.TAUGHT: Snapshot(old, old.log).taught_in_format_2(),
        store.DRAWN: {"rows": old.drawn[old.drawn < n_rows]},
        store.REPORT_CHOICES: old.report_choices,
        store.SUMMARIES: summaries or None,
        store.TRIALS: old.read(store.TRIALS) or None,
        store.MAP: points,
        store.STABILITY: old.stability,
        store.SWEEP: old.sweep,
        store.CROSS_VALIDATION: old.cross_validated_scores,
        store.OUT_OF_FOLD: out_of_fold,
    }


def _free_column(corpus: Corpus) -> str:
    name = "Wave"
    taken = {str(name).casefold() for name in corpus.table.columns}
    while name.casefold() in taken:
        name = f"Study {name.lower()}"
    return name


def wave_of_rows(waves: Waves | None, wanted: str | None = None) -> pd.Series:
    if waves is None or wanted not in (None, *waves.sizes):
        raise InputError(f"This study has no wave called “{wanted}”.")
    codes = np.repeat(np.arange(len(waves.sizes)), list(waves.sizes.values()))
    return pd.Series(pd.Categorical.from_codes(codes, list(waves.sizes), ordered=True), name=waves.column)
