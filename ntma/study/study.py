"""The one object that pages, commands and reports ask. The work is done in the modules that it names."""

import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from ntma.analysis.effects import PassageTones
from ntma.analysis.evaluation import Scores
from ntma.analysis.sweep import Sweep
from ntma.coders import Coder, LanguageModel
from ntma.corpus import Corpus
from ntma.corpus.reading import Source
from ntma.errors import InputError
from ntma.model import hub
from ntma.model.progress import Callback, Reporter
from ntma.model.texts import TokenisedTexts
from ntma.outcomes import Outcome
from ntma.study import (
    agreement,
    applying,
    banners,
    carrying,
    code_files,
    cross_validation,
    delegating,
    findings,
    importing,
    making,
    mapping,
    own_sheets,
    predictions,
    proposing,
    provenance,
    reviewing,
    search,
    specifics,
    store,
    summaries,
    taking,
    training,
    waves,
)
from ntma.study import mentions as mention_counts
from ntma.study import quality as quality_checks
from ntma.study.anonymity import SMALLEST_GROUP
from ntma.study.columns import Columns, Filters
from ntma.study.curation import Layout
from ntma.study.edits import LONGEST_NAME, Edit, Log, tidy_description, tidy_name
from ntma.study.observations import Findings, Measure, Observations, coded_in_view
from ntma.study.orders import checked_order
from ntma.study.snapshot import Rows, Snapshot
from ntma.topics.frame import KINDS
from ntma.topics.questions import checked_tone
from ntma.topics.sources import WHOLE_TEXT_SHARE

if TYPE_CHECKING:
    from ntma.model import Explanation, TopicModel


class Revision(NamedTuple):
    """Changes with every edit and every result of a job. Pass it to an edit as `seen`."""

    study: object
    edits: object
    layout: Layout
    results: tuple[object, ...]
    n_edits: int


class Study:
    """Safe to keep and to share between threads: it notices edits and results from other processes."""

    def __init__(self, folder: str | Path, *, device: str = "auto", download: bool = True) -> None:
        self.folder = Path(folder).absolute()
        self._store = store.Store(self.folder, device, download)
        self._latest: Snapshot | None = None
        self._fixed: Snapshot | None = None  # of a view that `renamed` gave
        self._just_fitted: tuple[TopicModel, TokenisedTexts | None] | None = None
        self._observed: tuple[tuple[object, object], Observations] | None = None
        manifest = self._store.manifest
        self.wave_column = manifest.waves.column if manifest.waves else None
        self.by_passage = manifest.by_passage  # False for format 1, whose topics a retrain would improve
        self.outcome: Outcome | None = manifest.outcome
        self.task = manifest.outcome.task if manifest.outcome else None
        self.classes = manifest.outcome.classes if manifest.outcome else []
        self.label_column = manifest.label_column
        self.n_topics = manifest.n_topics  # as trained
        self.terms = manifest.terms
        self.spellings = manifest.spellings
        self.removed_words = manifest.removed_words
        self.options = manifest.options
        self.notes = manifest.notes
        self.summary = manifest.summary
        self.row_counts = manifest.row_counts
        self.n_answers = sum(
            n for status, n in self.row_counts.items() if status not in predictions.UNANSWERED
        )
        self.scores: Scores | None = manifest.scores  # on the held-out rows
        self.language: str = manifest.provenance["language"]
        self.languages: list[str] = manifest.provenance["languages"]
        self.blend_weights: dict[str, float] = manifest.provenance["method"]["weights"]
        self.split_description: str = manifest.provenance["split"]
        self.labels_shaped_topics: bool = manifest.provenance["labels_shaped_topics"]
        self.by_words_only: str | None = manifest.provenance["method"].get("by_words_only")  # the cause
        self.device = manifest.device
        self.created = manifest.created
        self.seconds = manifest.seconds

    def __repr__(self) -> str:
        return f"Study({self.title!r}, rows={sum(self.row_counts.values())}, topics={len(self.topic_ids)})"

    # Making and opening

    @classmethod
    def open(cls, folder: str | Path, *, device: str = "auto", download: bool = True) -> "Study":
        """`device` is where the model runs. "auto" is the CPU for a study trained with `device="cpu"`.

        With `download=False`, a light study raises `EncoderNeeded` where it would fetch or run its encoder.
        """
        return cls(folder, device=device, download=download)

    @classmethod
    def train(
        cls,
        corpus: Corpus,
        folder: str | Path,
        *,
        title: str | None = None,
        names_from: str | Path | None = None,
        link: str | None = None,
        overwrite: bool = False,
        progress: Callback | None = None,
        **options: Any,
    ) -> "Study":
        """`options` are `TopicModel`'s keywords, `tone`, and `split_column` or `split_by_time`.

        The edits of the study `names_from` carry over to the topics that come back. Studies side by side
        that share a `link` are the `questions` of one upload.
        """
        folder = Path(folder).resolve()
        report = Reporter(progress)
        earlier = cls(names_from) if names_from else None
        store.check_destination(folder, overwrite)
        contents = training.train(corpus, options, report)
        manifest = replace(contents.manifest, link=link)
        added: dict[str, Any] = {store.EDITS: Log(_title(title, corpus))}
        if earlier:
            carrier = carrying.Carrier(earlier._snapshot, contents)
            manifest = replace(manifest, notes=manifest.notes + carrier.notes)
            added[store.EDITS] = Log(_title(title, corpus), tuple(carrier.edits))
            added[store.REPORT_CHOICES] = carrying.carried_choices(earlier._snapshot, contents) or None
            if carrier.same_texts:
                manifest = replace(manifest, waves=earlier._store.manifest.waves)
                added[store.DRAWN] = {"rows": earlier._store.drawn}
        study = cls._save(replace(contents, manifest=manifest), folder, lambda: added, overwrite, report)
        if study.wants_cross_validation:  # which then need not load the model and encode the texts again
            study._just_fitted = contents.model, contents.encoded
        return study

    @staticmethod
    def check(corpus: Corpus, **options: Any) -> None:
        """Raise what `train` would raise about its keywords and the data. Trains and writes nothing."""
        own = {name: value for name, value in options.items() if name not in training.SAVING_OPTIONS}
        training.check(corpus, own)

    @classmethod
    def from_model(
        cls,
        model: "TopicModel | str | Path",
        corpus: Corpus,
        folder: str | Path,
        *,
        unseen: bool = False,
        title: str | None = None,
        overwrite: bool = False,
        device: str = "auto",
        progress: Callback | None = None,
    ) -> "Study":
        """`unseen=True` vouches that the model never trained on these rows, which scores and tests need."""
        from ntma.model import load

        folder = Path(folder).resolve()
        report = Reporter(progress)
        store.check_destination(folder, overwrite)
        loaded = load(model, device=device) if isinstance(model, str | Path) else model
        contents = training.apply_model(loaded, corpus, unseen, report)
        return cls._save(
            contents, folder, lambda: {store.EDITS: Log(_title(title, corpus))}, overwrite, report
        )

    def retrain(self, folder: str | Path, **changes: Any) -> "Study":
        """Train again with some of `train`'s keywords changed. `notes` names any edit that is lost."""
        own: dict[str, Any] = {
            "title": self.title,
            "names_from": self.folder,
            "link": self._store.manifest.link,
        }
        return self.train(self.corpus, folder, **self.options | own | changes)

    @classmethod
    def _save(
        cls,
        contents: store.Contents,
        folder: Path,
        added: Callable[[], dict[str, Any]],
        overwrite: bool,
        report: Reporter,
    ) -> "Study":
        report("Saving the study", 0.98)
        contents.save(folder, added, overwrite)
        report("Done", 1)
        return cls(folder)

    def verify(self) -> None:
        """Read every file now, and raise `InputError` if one is damaged."""
        self._store.verify()
        with store.reading(self.folder / store.MANIFEST):
            _ = self.documents, self.map, self.methods(), self.topic_quality()

    @property
    def replaced(self) -> bool:
        """True once the folder is deleted or overwritten. This object is then of no more use."""
        return self._store.replaced

    @property
    def revision(self) -> Revision:
        edits = self._store.stamp(store.EDITS)
        results = tuple(map(self._store.stamp, store.RESULTS))
        snapshot = self._snapshot
        return Revision(
            self._store.identity, edits, snapshot.curation.layout, results, len(snapshot.log.edits)
        )

    @property
    def _snapshot(self) -> Snapshot:
        if self._fixed:
            return self._fixed
        log = self._store.log
        latest = self._latest
        if latest is None or latest.log is not log:
            latest = self._latest = Snapshot(self._store, log, latest)
        return latest

    def renamed(self, names: Mapping[int, str], headings: Mapping[int, str] | None = None) -> "Study":
        """A view of the study as it is now, with other names and headings. It takes no edits."""
        renames = [Edit("rename", (topic,), "", name) for topic, name in names.items()]
        for topic, heading in (headings or {}).items():
            renames.append(Edit("move", (topic,), "", details={"heading": heading}))
        view = copy(self)
        view._fixed = self._snapshot.after(Edit.several("", renames))
        return view

    # The corpus and the model

    @property
    def corpus(self) -> Corpus:
        return self._store.corpus

    @property
    def text_column(self) -> str:
        return self._store.manifest.provenance.get("text_column") or self.corpus.text_column

    @property
    def question(self) -> str:
        """The text column's whole wording."""
        return self.corpus.descriptions.get(self.text_column, self.text_column)

    @property
    def questions(self) -> list[tuple[Path, str]]:
        """The folder and question of each study of this upload, this one too; none if it is alone."""
        if (link := self._store.manifest.link) is None:
            return []
        linked = sorted(store.linked_folders(self.folder, link), key=lambda found: found[1].created)
        # A retrained study takes its forerunner's place.
        latest = {m.provenance["text_column"]: (folder, m.provenance["question"]) for folder, m in linked}
        latest[self.text_column] = self.folder, self._store.manifest.provenance["question"]
        return list(latest.values()) if len(latest) > 1 else []

    @property
    def model(self) -> "TopicModel":
        """It carries the edits, so a file saved from it scores new texts as the study does."""
        return self._snapshot.model

    @property
    def encoder_file(self) -> Path | None:
        """Where the model's encoder is, if it is kept once for all the studies of a workspace."""
        return self._store.encoder_file

    @property
    def wanted_encoder(self) -> hub.Encoder | None:
        """For a light study, the encoder that `restore_features` would use."""
        return self._store.encoder if self._store.manifest.light else None

    def drop_features(self) -> None:
        """Make the study light, as the demo is shipped. Open it again afterwards."""
        self._store.replace_features(None)

    def restore_features(self, progress: Callback | None = None) -> None:
        """Fetch a light study's encoder, and read its passages with it. Open it again afterwards."""
        if self.wanted_encoder:
            self._store.restore_features(Reporter(progress))

    def model_file(self) -> bytes:
        with tempfile.TemporaryDirectory() as folder:
            self.model.save(path := Path(folder, store.MODEL))
            return path.read_bytes()

    @property
    def counts(self) -> sparse.csr_matrix:
        """Rows by `terms`."""
        return self._store.counts

    @property
    def term_counts(self) -> np.ndarray:
        """Over the rows that the model was fitted on."""
        return self._store.topics.term_counts

    @cached_property
    def columns(self) -> pd.DataFrame:
        """The corpus's columns that are fit for grouping, filtering and colouring."""
        described = pd.DataFrame(self._store.manifest.columns, columns=["name", "kind", "n_values", "role"])
        return described.set_index("name")

    def values(self, column: str) -> pd.Series:
        """A column as numbers, dates or cleaned categories."""
        return self._columns.values(column)

    def levels(self, column: str) -> pd.Series:
        """A column as the ordered categories that groups, filters and colours use."""
        return self._columns.levels(column)

    def group_names(self, column: str) -> pd.Index:
        """The column's levels, or its single tags."""
        return self._columns.membership(column).names

    @property
    def orders(self) -> dict[str, list[str]]:
        """By column, the order that the user gave its groups."""
        return dict(self._snapshot.curation.orders)

    def set_order(self, column: str, groups: Sequence[str] | None) -> None:
        """The order of the column's groups on pages and in reports. None returns to the usual one."""
        known = self.group_names(column)
        details = {
            "column": column,
            "groups": None if groups is None else checked_order(column, groups, known),
        }
        self._edit(lambda _: Edit("order", (), f"Changed the order of “{column}”", details=details))

    @property
    def _columns(self) -> Columns:
        return self._columns_as_read.in_order(self._snapshot.curation.orders)

    @cached_property
    def _columns_as_read(self) -> Columns:
        known = self._store.manifest.waves
        return Columns(self.corpus, {known.column: waves.wave_of_rows(known)} if known else None)

    def methods(self) -> dict[str, Any]:
        """The facts behind a methods paragraph, and the command that makes the study again."""
        snapshot = self._snapshot
        rulings = snapshot.curation.rulings.values()
        facts = provenance.methods(
            self._store.manifest, self.corpus, self._store.rows, snapshot.topics, rulings
        )
        return facts | {"findings_basis": self.findings_basis}

    @property
    def findings_basis(self) -> str:
        """The rows that associations rest on, in words."""
        basis = self._store.manifest.findings_basis
        digests = self._snapshot.curation.saw_outcome
        if not digests or self.outcome is None:
            return basis
        return f"{basis} {coded_in_view(int(self._store.scored.copies(digests).sum()))}"

    # Topics

    @property
    def topics(self) -> pd.DataFrame:
        """The visible topics by id."""
        return self._snapshot.visible_topics

    @property
    def all_topics(self) -> pd.DataFrame:
        """Hidden topics too."""
        return self._snapshot.all_topics

    @property
    def topic_ids(self) -> list[int]:
        """Of the visible topics. Unlike `topics`, this reads no document."""
        return self._snapshot.curation.frame.visible

    @property
    def topic_names(self) -> dict[int, str]:
        """For every id there has been. A merged-away id has the name of its group."""
        return self._snapshot.topics.names

    @property
    def beta(self) -> pd.DataFrame:
        return self._snapshot.topics.beta

    @property
    def shares(self) -> pd.DataFrame:
        return self._snapshot.coding.shares

    @property
    def mentioned(self) -> pd.DataFrame:
        """Rows by visible topics: whether the document raises the topic. Every count is a sum of this."""
        return self._snapshot.coding.mentioned

    @property
    def mention_rule(self) -> str:
        if self.by_passage:
            return "A document raises every topic that one of its passages is about, and may raise none."
        return f"A document raises a topic when the topic has at least {WHOLE_TEXT_SHARE:.0%} of its text."

    @cached_property
    def answers(self) -> pd.Series:
        """The rows that counts are out of: all but blanks and non-answers."""
        return pd.Series(self._store.scored.answered, self._store.rows.index, name="answers")

    @property
    def other(self) -> pd.Series:
        """The answers that raise no visible topic."""
        return self._snapshot.coding.other

    @property
    def headings(self) -> pd.DataFrame:
        """By name, largest first. A heading counts a document once."""
        return self._snapshot.headings

    @property
    def code_frame(self) -> pd.DataFrame:
        return self.topics[["name", "description", "heading"]].fillna("")

    @property
    def has_tone(self) -> bool:
        return self._snapshot.has_tone

    @property
    def tone_setting(self) -> str | None:
        """ "complaints", "praise", "varied" or "off"; None where no tone could be read."""
        if self._store.tone is None:
            return None
        return self._snapshot.curation.frame.tone or "varied"

    @property
    def feelings(self) -> pd.DataFrame:
        """Rows by visible topics: "complaint", "praise", "mixed", "neutral" or NaN.

        Every count of tone is a sum of this, in which "mixed" counts as a complaint and as praise.
        """
        return self._snapshot.coding.feelings

    @property
    def coded_by(self) -> pd.Series:
        """By row: "person", "imported", "language model" or "detector"."""
        return self._snapshot.coded_by

    @property
    def tone(self) -> pd.DataFrame | None:
        """Rows by visible topics, from −1 (complaint) to 1 (praise); NaN where the topic is not raised."""
        return self._snapshot.coding.tone

    def passages(self, topic: int) -> pd.DataFrame:
        """The passages that count for the topic, strongest first."""
        return search.topic_passages(self._snapshot, topic).reset_index(drop=True)

    def passages_of(self, row: int) -> pd.DataFrame:
        snapshot = self._snapshot
        return search.passages_of(snapshot.coding, self._store.passages, snapshot.checked_row(row))

    def passages_in(self, text: str) -> pd.DataFrame:
        """`passages_of` for a text that is not in the study."""
        return applying.passages_in(self.model, text)

    def topic_words(
        self, topic: int, n: int = 10, by: str = "probability", relevance: float = 0.6
    ) -> pd.DataFrame:
        """`by` is "probability", "relevance" or "frex"."""
        return self._snapshot.topics.words(topic, n, by, relevance)

    def term_topic(self, term: str) -> int | None:
        """The visible topic that accounts for most uses of the term."""
        return self._snapshot.topics.of_term(term)

    def main_topic(self, shares: np.ndarray) -> int | None:
        """The largest visible topic in an explanation's shares; None if hidden ones hold most of it."""
        snapshot = self._snapshot
        return snapshot.coding.main_topic(snapshot.topics.padded(shares))

    def quotes(
        self,
        topic: int,
        n: int = 3,
        length: int = 280,
        *,
        tone: str | None = None,
        filters: Filters | None = None,
    ) -> pd.DataFrame:
        """Telling passages by row, no two nearly the same. `tone` is one of the `feelings`."""
        return search.quotes(self._snapshot, topic, n, length, tone, self._columns.passing(filters))

    def quotes_without_subject(
        self, n: int = 3, length: int = 280, *, filters: Filters | None = None
    ) -> pd.DataFrame:
        """By row, from the answers that raise no subject, each with the other `topic` that it stands for."""
        return search.quotes_without_subject(self._snapshot, n, length, self._columns.passing(filters))

    def merge_suggestions(self, n: int = 5) -> pd.DataFrame:
        return quality_checks.merge_suggestions(self._snapshot, n)

    # Edits. With `seen`, an earlier `revision`, each refuses if what it acts on has changed since.

    def rename(self, topic: int, name: str, *, seen: Revision | None = None) -> None:
        self._edit_topics("rename", topic, seen, tidy_name(name))

    def describe(self, topic: int, description: str | None, *, seen: Revision | None = None) -> None:
        self._edit_topics("describe", topic, seen, description=tidy_description(description))

    def merge(self, topics: Iterable[int], name: str | None = None, *, seen: Revision | None = None) -> int:
        """Join the topics under the smallest of their ids, which is returned."""
        ids = _as_list(topics)
        name = tidy_name(name) if name else None
        _, after = self._edit(lambda now: making.merger(now, ids, name), ids, seen)
        return min(after.log.edits[-1].topics)

    def hide(self, topic: int | Iterable[int], *, seen: Revision | None = None) -> None:
        """Several topics are hidden as one edit: all of them, or none."""
        self._edit_topics("hide", topic, seen)

    def show(self, topic: int | Iterable[int], *, seen: Revision | None = None) -> None:
        self._edit_topics("show", topic, seen)

    def set_heading(
        self, topics: int | Iterable[int], name: str | None, *, seen: Revision | None = None
    ) -> None:
        self._edit_topics("move", topics, seen, heading=None if name is None else tidy_name(name))

    def set_kind(self, topics: int | Iterable[int], kind: str, *, seen: Revision | None = None) -> None:
        """ "subject", "context" (brands, places, routes) or "general". Only subjects reach headlines."""
        self._edit_topics("kind", topics, seen, kind=_checked_kind(kind))

    def edit_topic(
        self,
        topic: int,
        *,
        name: str | None = None,
        description: str | None = None,
        heading: str | None = None,
        kind: str | None = None,
        seen: Revision | None = None,
    ) -> None:
        """Several changes as one edit. None leaves a thing as it is, and "" removes it."""
        details = {}
        if description is not None:
            details["description"] = tidy_description(description)
        if heading is not None:
            details["heading"] = heading.strip() and tidy_name(heading)
        if kind is not None:
            details["kind"] = _checked_kind(kind)
        self._edit_topics("edit", topic, seen, None if name is None else tidy_name(name), **details)

    def lock(self, topics: int | Iterable[int], *, seen: Revision | None = None) -> None:
        """From now on, a correction changes its own document in these topics and no other."""
        self._edit_topics("lock", topics, seen)

    def unlock(self, topics: int | Iterable[int], *, seen: Revision | None = None) -> None:
        self._edit_topics("unlock", topics, seen)

    def preview_strictness(self, topic: int, strictness: float) -> pd.DataFrame:
        """The topic's `passages` as `set_strictness` would leave them."""
        now = self._snapshot
        after = now.after(making.strictness_edit(now, topic, strictness))
        return search.topic_passages(after, topic).reset_index(drop=True)

    def set_strictness(self, topic: int, strictness: float, *, seen: Revision | None = None) -> None:
        """Above 1 the topic counts only clearer passages, and below 1 fainter ones too."""
        self._edit(lambda now: making.strictness_edit(now, topic, strictness), [topic], seen)

    def set_tone(self, setting: str, *, seen: Revision | None = None) -> None:
        """What the question asks for: "complaints", "praise" or "varied". Or else "off"."""
        if checked_tone(setting) != "off" and self._store.tone is None:
            raise InputError("No tone could be read in this study. Retrain it with an encoder.")
        self._edit(
            lambda _: Edit("tone", (), f"Set the tone to “{setting}”", details={"tone": setting}), seen=seen
        )

    def preview_topic(
        self,
        name: str,
        description: str | None = None,
        examples: Iterable[str | int] = (),
        rows: Iterable[int] = (),
        query: str | None = None,
        *,
        counterexamples: Iterable[str | int] = (),
        within: int | None = None,
        strictness: float = 1.0,
    ) -> pd.DataFrame:
        """The passages that `add_topic` would catch."""
        now = self._snapshot
        asked = making.NewTopic.of(
            now, name, description, examples, rows, query, counterexamples, within, strictness
        )
        counted = self._store.scored.counted(asked.previewed(now))
        return search.passage_table(self._store, counted).reset_index(drop=True)

    def add_topic(
        self,
        name: str,
        description: str | None = None,
        examples: Iterable[str | int] = (),
        rows: Iterable[int] = (),
        query: str | None = None,
        outcome_seen: bool = False,
        *,
        counterexamples: Iterable[str | int] = (),
        within: int | None = None,
        strictness: float = 1.0,
    ) -> int:
        """Returns its id. Examples and counterexamples are texts or rows, and `query` finds more examples.

        A topic `within` another counts only texts that raise that one. Rows chosen with `outcome_seen` stay
        in the counts, but leave tests against the outcome.
        """
        seen = self._snapshot
        asked = making.NewTopic.of(
            seen, name, description, examples, rows, query, counterexamples, within, strictness
        )
        source = asked.source(seen)  # slow, so not under the lock
        before, _ = self._edit(lambda now: asked.edit(now, source, outcome_seen))
        return len(before.curation.frame.kept_as)

    def specifics(self, topic: int) -> pd.DataFrame:
        """The topic's few specific complaints and praises: name, tone, mentions, rows and a quote."""
        return specifics.table(self._snapshot, topic)

    def add_specific(self, topic: int, name: str, tone: str, *, seen: Revision | None = None) -> int:
        """Make one of `specifics` a sub-code, with the same count. Returns its id."""
        before, _ = self._edit(lambda now: specifics.addition(now, topic, name, tone), [topic], seen)
        return len(before.curation.frame.kept_as)

    def preview_split(self, topic: int, n_parts: int | None = None) -> pd.DataFrame:
        """The topic's passages, each with the name of the `part` that `split` would put it in.

        Those that are most typical of a part come first.
        """
        scored = self._store.scored
        tables = []
        for name, part in making.proposed_parts(self._snapshot, topic, n_parts).items():
            table = search.passage_table(self._store, scored.counted(part))
            nearness = scored.features.vectors[table.index] @ scored.direction(table.index.to_numpy())
            tables.append(table.iloc[np.argsort(-nearness, kind="stable")].assign(part=name))
        return pd.concat(tables, ignore_index=True)

    def split(self, topic: int, n_parts: int | None = None, *, seen: Revision | None = None) -> list[int]:
        """Divide the topic's passages among new topics, which take its place. Returns their ids."""
        before, after = self._edit(lambda now: making.division(now, topic, n_parts), [topic], seen)
        return list(range(len(before.curation.frame.kept_as), len(after.curation.frame.kept_as)))

    def to_review(self, n: int = 20, *, checking: bool = False, skip: Iterable[int] = ()) -> np.ndarray:
        """The rows whose review would teach most. One in five, or all if `checking`, are drawn at random."""
        return reviewing.to_review(self._snapshot, n, checking, skip)

    def is_random(self, row: int) -> bool:
        """Whether the row was drawn to measure the error. Whoever reviews it must be shown no proposal."""
        return reviewing.is_random(self._snapshot, self._snapshot.checked_row(row))

    def review(
        self,
        row: int,
        topics: Iterable[int],
        outcome_seen: bool = False,
        *,
        tones: Mapping[int, str] | None = None,
        seen: Revision | None = None,
    ) -> int:
        """Rule that this row and its copies raise exactly these topics. Returns how many other rows moved."""
        topics = _as_list(topics)

        def ruling(now: Snapshot) -> Edit:
            if seen:
                reviewing.check_unruled(now, row, seen.n_edits)
            return reviewing.ruling(now, row, topics, tones or {}, outcome_seen)

        before, after = self._edit(ruling, self.topic_ids + topics, seen)
        return reviewing.moved(before, after)["row"].nunique()

    def rule_tone(
        self, row: int, topic: int, feeling: str, outcome_seen: bool = False, *, seen: Revision | None = None
    ) -> None:
        """Correct the tone in which this row and its copies raise the topic. Very like passages follow."""
        self._edit(lambda now: reviewing.tone_ruling(now, row, topic, feeling, outcome_seen), [topic], seen)

    def moved_by_last_edit(self) -> pd.DataFrame:
        """row, topic, raised, start and end: the mentions that it added or took away in other rows."""
        now = self._snapshot
        before = Snapshot(self._store, now.log.after_undo())
        return reviewing.with_passages(reviewing.moved(before, now), before, now)

    @property
    def reviewed(self) -> pd.Series:
        """The rows that a person has ruled on, and their copies."""
        return self._snapshot.reviewed

    def checked_counts(self) -> pd.DataFrame:
        """Precision, recall and a corrected count with its 95% interval, from the rows reviewed at random."""
        snapshot = self._snapshot
        return snapshot.visible_topics[["name", "mentions"]].join(snapshot.checks.counts(snapshot.topics.ids))

    def undo(self, *, seen: Revision | None = None) -> str | None:
        """Take back the latest edit, whoever made it, and say what it was."""
        before = self._rewind(Log.after_undo, seen)
        return before.edits[-1].summary if before.edits else None

    def redo(self, *, seen: Revision | None = None) -> str | None:
        before = self._rewind(Log.after_redo, seen)
        return before.undone[0].summary if before.undone else None

    def _edit_topics(
        self,
        action: str,
        topics: int | Iterable[int],
        seen: Revision | None,
        name: str | None = None,
        **details: Any,
    ) -> None:
        ids = _as_list(topics)
        self._edit(lambda now: now.topics.edit(action, ids, name, **details), ids, seen)

    def _edit(
        self, make: Callable[[Snapshot], Edit], topics: Sequence[int] = (), seen: Revision | None = None
    ) -> tuple[Snapshot, Snapshot]:
        """The study before and after."""
        if self._fixed:
            raise InputError("This is a view with other names. Edit the study that it was made from.")
        with self._store.editing() as save:
            before = self._snapshot  # read under the lock, so it includes every other tab's edits
            if seen and (seen.study != self._store.identity or before.curation.moved(topics, seen.layout)):
                raise InputError(
                    "These topics have changed since you saw them, so nothing was done. Look again."
                )
            edit = make(before)
            if self._store.manifest.light:  # an edit that could not be shown without the encoder is refused
                _ = before.after(edit).all_topics
            save(before.log.after(edit))
            return before, self._snapshot

    def _rewind(self, step: Callable[[Log], Log], seen: Revision | None) -> Log:
        with self._store.editing() as save:
            if seen is not None and seen[:2] != self.revision[:2]:
                raise InputError(
                    "The edits have changed since you saw them, so nothing was done. Look again."
                )
            log = self._store.log
            save(step(log))
        return log

    @property
    def history(self) -> list[str]:
        return [edit.summary for edit in self._store.log.edits]

    @property
    def undone(self) -> list[str]:
        """What `redo` would restore, next first."""
        return [edit.summary for edit in self._store.log.undone]

    @property
    def title(self) -> str:
        return self._store.log.title

    def set_title(self, title: str) -> None:
        with self._store.editing() as save:
            save(replace(self._store.log, title=tidy_name(title)))

    @property
    def report_choices(self) -> dict[str, Any]:
        """What the user last chose for a report. They are no edit, and leave `revision` alone."""
        return self._store.report_choices

    def save_report_choices(self, choices: dict[str, Any]) -> None:
        self._store.save(store.REPORT_CHOICES, choices)

    # A language model, and other coders

    def suggest_frame(
        self,
        coder: LanguageModel,
        n_topics: int | None = None,
        *,
        language: str | None = None,
        wishes: str = "",
        progress: Callback | None = None,
    ) -> pd.DataFrame:
        """Names, descriptions and headings for `use_frame`. It changes nothing."""
        return proposing.suggest_frame(self._snapshot, coder, n_topics, language, wishes, Reporter(progress))

    def use_frame(self, frame: pd.DataFrame) -> None:
        """As one edit: a topic of the same name stays, the frame's others are added, and the rest hidden."""
        self._edit(lambda now: proposing.frame_edit(now, frame))

    def suggest_names(
        self,
        coder: LanguageModel,
        *,
        language: str | None = None,
        wishes: str = "",
        progress: Callback | None = None,
    ) -> pd.DataFrame:
        """For the topics that are there, by id, for `use_names`. It changes nothing."""
        return proposing.suggest_names(self._snapshot, coder, language, wishes, Reporter(progress))

    def use_names(self, names: pd.DataFrame) -> None:
        self._edit(lambda now: proposing.naming_edit(now, names))

    def name_with(self, coder: LanguageModel, **options: Any) -> None:
        """`suggest_names` and `use_names` in one step."""
        self.use_names(self.suggest_names(coder, **options))

    def try_coder(self, coder: Coder, *, progress: Callback | None = None) -> agreement.Trial:
        """Compare it and the detectors with you, on rows that you reviewed at random. No count changes."""
        return delegating.Run(self._snapshot, coder).trial(Reporter(progress))

    def trials(self) -> dict[str, agreement.Trial]:
        """The same, for each language model that has read such rows. Nothing is sent."""
        return agreement.trials(self._snapshot)

    def plan_coding(self, coder: Coder, share: float | None = None) -> delegating.Plan:
        """The texts, tokens and time that `code_with` would take. Nothing is sent."""
        return delegating.Run(self._snapshot, coder, share).plan()

    def code_with(
        self, coder: Coder, share: float | None = None, *, progress: Callback | None = None
    ) -> None:
        """It reads at most this share of the answers, the most doubtful, and teaches the detectors the rest.

        None chooses by size. The run is one edit. Called again, it reads only what is new or unfinished.
        """
        delegating.Run(self._snapshot, coder, share).complete(self._edit, Reporter(progress))

    def summarise_with(
        self,
        coder: LanguageModel,
        topics: Iterable[int] | None = None,
        *,
        language: str | None = None,
        progress: Callback | None = None,
    ) -> None:
        """By default, the subjects whose summary is missing or stale."""
        summaries.write(self._snapshot, coder, topics, language, Reporter(progress))

    @property
    def summaries(self) -> pd.DataFrame:
        """By topic. A model wrote `text`; `facts` has the study's own counts."""
        return summaries.table(self._snapshot)

    def edit_summary(self, topic: int, text: str | None) -> None:
        """None deletes it."""
        summaries.edit(self._snapshot, topic, text)

    def export_keys(self, outcome_shown: bool) -> pd.Series:
        """For a sheet's column ntma_key, by which `import_codes` tells the cells that were changed."""
        return own_sheets.export_keys(self._snapshot, outcome_shown)

    def preview_import(
        self, table: Source, coder: str = "source", *, outcome_seen: bool | None = None, **reading: Any
    ) -> importing.Import:
        """What `import_codes` would change. `reading` is `on`, `columns`, `blanks` and `sheet`."""
        snapshot = self._snapshot
        return importing.planned(snapshot, code_files.read(snapshot, table, **reading), coder, outcome_seen)

    def import_codes(
        self,
        table: Source | importing.Import,
        coder: str = "source",
        *,
        outcome_seen: bool | None = None,
        **reading: Any,
    ) -> importing.Import:
        """From a DataFrame, a file or a preview, as one edit. `outcome_seen=None` goes by the columns."""
        if not isinstance(table, importing.Import):
            table = self.preview_import(table, coder, outcome_seen=outcome_seen, **reading)
        if table.edit:
            self._edit(table.edit_for)
        return table

    @property
    def coders(self) -> list[dict[str, Any]]:
        """The name and kind of each outside coder, with the rows that it coded and those that it failed."""
        return taking.coders(self._snapshot)

    def agreement(self) -> pd.DataFrame:
        """By topic and pair of coders. Precision and recall are `coder`'s, taking `against` as the truth."""
        return agreement.agreement(self._snapshot)

    def disagreements(self) -> pd.DataFrame:
        """The rows and topics on which two coders differ. `review` settles a row."""
        return agreement.disagreements(self._snapshot)

    # Drivers, groups and time

    @property
    def has_topics(self) -> np.ndarray:
        return self._store.has_topics

    @cached_property
    def finding_rows(self) -> pd.Series:
        """Sampling weights of the rows whose shares their own label did not shape.

        Every association, test and interval takes its rows from here.
        """
        weights = self._store.rows["finding_weight"]
        return weights[weights > 0]

    def mentions(self, *, filters: Filters | None = None, weighted: bool = True) -> Findings:
        """How many answers raise each topic, and how they scored."""
        return mention_counts.count(self._observations, filters=filters, weighted=weighted)

    def score_totals(
        self, *, filters: Filters | None = None, weighted: bool = True, net_promoter: bool | None = None
    ) -> pd.DataFrame | None:
        """The score of everyone, those who left no comment included."""
        return mention_counts.score_totals(
            self._observations, filters=filters, weighted=weighted, net_promoter=net_promoter
        )

    @cached_property
    def is_net_promoter(self) -> bool:
        return mention_counts.is_net_promoter(self._observations)

    def drivers(
        self,
        *,
        measure: Measure | None = None,
        controls: Sequence[str] = (),
        filters: Filters | None = None,
        weighted: bool = True,
    ) -> Findings:
        """The topics that go with each label, or with a higher or lower score."""
        return findings.drivers(
            self._observations, measure=measure, controls=controls, filters=filters, weighted=weighted
        )

    def compare(
        self,
        by: str,
        *,
        measure: Measure | None = None,
        controls: Sequence[str] = (),
        reference: object = None,
        filters: Filters | None = None,
        weighted: bool = True,
    ) -> Findings:
        """Each group's topics, tested against a reference level or else against all other rows."""
        return findings.compare(
            self._observations,
            by,
            measure=measure,
            controls=controls,
            reference=reference,
            filters=filters,
            weighted=weighted,
        )

    def trend(
        self,
        column: str | None = None,
        *,
        measure: Measure | None = None,
        period: str = "auto",
        by: str | None = None,
        controls: Sequence[str] = (),
        filters: Filters | None = None,
        weighted: bool = True,
    ) -> Findings:
        """The topics in each period, and tests of their change."""
        return findings.trend(
            self._observations,
            column,
            measure=measure,
            period=period,
            by=by,
            controls=controls,
            filters=filters,
            weighted=weighted,
        )

    def crosstab(
        self,
        columns: str | Sequence[str],
        *,
        measure: Literal["mentions", "complaints", "praise"] = "mentions",
        filters: Filters | None = None,
        weighted: bool = True,
        smallest: int = SMALLEST_GROUP,
    ) -> banners.Banner:
        """A banner table: headings and topics down the side, and these columns' groups across."""
        return banners.crosstab(
            self._observations,
            columns,
            measure=measure,
            filters=filters,
            weighted=weighted,
            smallest=smallest,
        )

    def compare_waves(
        self,
        wave: str | None = None,
        *,
        measure: Measure | None = None,
        controls: Sequence[str] = (),
        filters: Filters | None = None,
        weighted: bool = True,
    ) -> Findings:
        """A wave, by default the latest, against the one before."""
        return findings.compare_waves(
            self._observations, wave, measure=measure, controls=controls, filters=filters, weighted=weighted
        )

    @property
    def _observations(self) -> Observations:
        key = self._snapshot, self._store.stability
        known = self._observed
        if known is None or any(now is not then for now, then in zip(key, known[0], strict=True)):
            known = self._observed = key, self._observe(key[0])
        return known[1]

    def _observe(self, snapshot: Snapshot) -> Observations:
        coding = snapshot.coding
        scored = self._store.scored
        tone = coding.passage_tone
        saw_outcome = snapshot.curation.saw_outcome
        return Observations(
            columns=self._columns,
            results=self._store.rows,
            basis=self._store.manifest.findings_basis,
            outcome_name=self.label_column,
            topics=snapshot.visible_topics,
            shares=coding.shares,
            mentioned=coding.mentioned,
            feelings=coding.feelings if snapshot.has_tone else None,
            checks=snapshot.checks,
            passages=None if tone is None else PassageTones(scored.rows, tone, coding.strengths.astype(bool)),
            never_lead=quality_checks.never_lead(snapshot),
            saw_outcome=scored.copies(saw_outcome) if saw_outcome else None,
            wave_column=self.wave_column,
        )

    # Documents

    @property
    def documents(self) -> pd.DataFrame:
        return self._snapshot.documents

    def table(
        self, rows: Rows | None = None, columns: Sequence[str] | None = None, *, out_of_fold: bool = False
    ) -> pd.DataFrame:
        """The input's rows and columns as typed, followed by the results.

        With `out_of_fold`, the predictions are cross-validation's if it has run, as in `likely_wrong_labels`.
        """
        return self._snapshot.export(rows, columns, out_of_fold)

    def find(self, query: search.Query | None = None) -> np.ndarray:
        """Matching rows: strongest first if the query names a topic, and otherwise in order."""
        query = query or search.Query()
        return search.find(self._snapshot, query, self._columns.passing(query.filters))

    def similar(self, row: int, n: int = 10) -> pd.DataFrame:
        """The documents nearest in topic shares; none if this one has no topics."""
        return search.similar(self._snapshot, row, n)

    def summarise(self, rows: Rows) -> search.Selection:
        return search.summarise(self._snapshot, rows)

    def explain(self, text: str | int, label: str | None = None) -> "Explanation":
        """Explain a text or a row. Arrays stay indexed by topic id; a merged-away id holds zeros."""
        snapshot = self._snapshot
        text = text if isinstance(text, str) else str(self._store.texts.iloc[snapshot.checked_row(text)])
        return snapshot.topics.curated(self._store.model.explain(text, label))

    @property
    def map(self) -> mapping.DocumentMap | None:
        """None until the map is built."""
        points = self._store.points
        return None if points is None else mapping.DocumentMap.named(points, self._snapshot.coding)

    def build_map(
        self, layout: pd.DataFrame | None = None, progress: Callback | None = None
    ) -> mapping.DocumentMap:
        """By UMAP, or from a ready `layout` of x and y by row."""
        if (points := self._store.points) is None:
            self._store.save(store.MAP, points := mapping.lay_out(self._store.shares, layout, progress))
        return mapping.DocumentMap.named(points, self._snapshot.coding)

    # Predictions

    @property
    def cross_validated_scores(self) -> Scores | None:
        return self._store.cross_validated_scores

    @property
    def best_scores(self) -> Scores | None:
        """Cross-validated if that has been done, as it judges five times the rows."""
        return self.cross_validated_scores or self.scores

    @property
    def out_of_fold(self) -> pd.DataFrame | None:
        return self._store.out_of_fold

    @property
    def wants_cross_validation(self) -> bool:
        """True for a small labelled corpus that has not been cross-validated yet."""
        needless = self.options.get("split_by_time") or self._store.stamp(store.CROSS_VALIDATION)
        return not needless and cross_validation.is_advised(self._store.rows)

    def cross_validate(self, progress: Callback | None = None) -> Scores:
        model, encoded = self._just_fitted or (self._store.model, None)
        self._just_fitted = None
        scores, by_row = cross_validation.cross_validate(
            self.corpus, self._store.rows, model, encoded, self.options, Reporter(progress)
        )
        self._store.save(store.OUT_OF_FOLD, by_row)
        self._store.save(store.CROSS_VALIDATION, scores)
        return scores

    def residuals(self) -> pd.DataFrame:
        """The held-out documents that have both a label and a prediction."""
        self._predicted()
        return self.documents[predictions.is_held_out(self._store.rows)]

    def confusion(self) -> pd.DataFrame:
        """Held-out rows counted by label (down) and prediction (across), with the same classes on both."""
        if not (self.outcome and self.outcome.exclusive and self.label_column):
            raise InputError("A confusion matrix needs one class a row. Look at the residuals instead.")
        rows = self._store.rows
        classes = [*self.levels(self.label_column).cat.categories, *self.classes]
        return predictions.confusion(rows[predictions.is_held_out(rows)], list(dict.fromkeys(classes)))

    def confused_pairs(self, n: int = 20) -> pd.DataFrame:
        return predictions.confused_pairs(self.confusion(), n)

    def misleading_words(self, label: str, prediction: str, n: int = 10) -> pd.DataFrame:
        """The words that pushed held-out rows of `label` hardest away from it and toward `prediction`."""
        if not self._predicted().exclusive:
            raise InputError("Only classes can be confused with each other. Look at the residuals instead.")
        return predictions.misleading_words(self._store.model, self.residuals(), label, prediction, n)

    def likely_wrong_labels(self, n: int = 50) -> pd.DataFrame:
        """Rows where the model is sure of another label, or misses a number by far more than it usually does.

        A model learns most of its training labels, wrong or not. After `cross_validate`, every row is judged
        by a model that never saw it.
        """
        outcome = self._predicted()
        rows = unseen = self.out_of_fold
        if rows is None or unseen is None:
            rows = self._store.rows
            unseen = rows[predictions.is_held_out(rows)]
        worst = predictions.confident_disagreements(outcome, rows, unseen).head(n)
        return self.documents.loc[worst.index].assign(**worst)

    def _predicted(self) -> Outcome:
        if self.outcome is None:
            raise InputError("This study has no label, so its model makes no predictions to check.")
        return self.outcome

    # Quality

    def topic_quality(self) -> pd.DataFrame:
        return quality_checks.topic_quality(self._snapshot)

    @property
    def never_lead(self) -> frozenset[int]:
        """The topics that stay out of headlines: the unstable, and those of sentiment or filler."""
        return quality_checks.never_lead(self._snapshot)

    def quality(self) -> quality_checks.Quality:
        return quality_checks.overall_quality(self._snapshot)

    def measure_stability(self, runs: int = 10, progress: Callback | None = None) -> pd.Series:
        """For each trained topic, from 0 to 1: how alike refits on half of the documents count it."""
        stability = quality_checks.measure_stability(self._store, runs, Reporter(progress))
        self._store.save(store.STABILITY, stability)
        return pd.Series(stability.came_back, name="stability").rename_axis("topic")

    @property
    def sweep(self) -> Sweep | None:
        return self._store.sweep

    def run_sweep(self, values: Sequence[int] | None = None, progress: Callback | None = None) -> Sweep:
        """Fit topics alone at several sizes, judge them on validation rows, and recommend a number."""
        sweep = quality_checks.run_sweep(self._store, values, Reporter(progress))
        self._store.save(store.SWEEP, sweep)
        return sweep

    # New data

    def score_table(self, corpus: Corpus) -> pd.DataFrame:
        """Every row and column of `corpus`, followed by its prediction, evidence words and topics."""
        return applying.score_table(self._snapshot, corpus)

    def apply(self, corpus: Corpus) -> applying.Applied:
        """Score new texts, compare their topics with the study's, and place them on its map."""
        return applying.apply(self._snapshot, corpus)

    def add_wave(
        self,
        corpus: Corpus,
        name: str | None = None,
        *,
        columns: waves.Chosen | None = None,
        progress: Callback | None = None,
    ) -> None:
        """Score a new file's rows and add them after the study's own. Topics, names and edits stay.

        `columns` says which of the file's stands for one of the study's, or None that it has none.
        """
        report = Reporter(progress)
        self._become(waves.with_wave(self._store, corpus, name, report, columns), report)

    def check_wave(
        self, corpus: Corpus, name: str | None = None, *, columns: waves.Chosen | None = None
    ) -> None:
        """Raise what `add_wave` would raise about the name, the columns and repeated rows."""
        waves.joined(self._store, corpus, name, columns)

    def remove_wave(self, name: str | None = None) -> str:
        """Take out the last wave, with the rulings on its rows, and return its name. `name` must be that."""
        contents = waves.without_last_wave(self._store, name)
        last = str(self.waves.index[-1])
        self._become(contents, Reporter(None))
        return last

    def _become(self, contents: store.Contents, report: Reporter) -> None:
        old = self._store
        self._save(contents, self.folder.resolve(), partial(waves.kept_files, old, contents), True, report)
        self.__dict__ = vars(Study(self.folder, device=old.device, download=old.download))

    @property
    def waves(self) -> pd.DataFrame:
        """The number of rows in each, in order; empty until a wave is added."""
        sizes = known.sizes if (known := self._store.manifest.waves) else {}
        return pd.DataFrame({"rows": pd.Series(sizes, dtype=int)}).rename_axis("wave")

    def uncovered(self, wave: str | None = None) -> pd.DataFrame:
        """Subjects that no topic covers, in one wave or in all, each with rows to give to `add_topic`."""
        from ntma.study.uncovered import uncovered  # it loads scikit-learn, which opening a study does not

        return uncovered(self._snapshot, wave)


def _title(given: str | None, corpus: Corpus) -> str:
    return (given or corpus.name)[:LONGEST_NAME]


def _checked_kind(kind: str) -> str:
    if kind not in KINDS:
        raise InputError(f"There is no kind {kind!r}. Choose subject, context or general.")
    return kind


def _as_list(topics: int | Iterable[int]) -> list[int]:
    return list(topics) if isinstance(topics, Iterable) else [topics]
