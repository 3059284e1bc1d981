"""A language model's proposals for the code frame, and putting a frame in place as one edit."""

import numpy as np
import pandas as pd

from ntma.analysis import quoting
from ntma.coders import LanguageModel, framing
from ntma.errors import InputError
from ntma.model.progress import Reporter
from ntma.study.checks import lottery
from ntma.study.delegating import question_of
from ntma.study.edits import Edit, tidy_description, tidy_name
from ntma.study.making import NewTopic
from ntma.study.snapshot import Snapshot
from ntma.study.taking import codable
from ntma.text.contacts import mask_contacts
from ntma.text.language import language_name

FIELDS = list(framing.FIELDS)
MOST_TOPICS = 60
SAMPLE_ANSWERS = 300
SAMPLE_CHARACTERS = 24_000
LONGEST_ANSWER = 400
PASSAGES_FOR_A_NAME = 12
LONGEST_PASSAGE = 160
SHORTEST_ALONE = 16  # characters; a shorter passage, such as "and clean", is quoted with its sentence


def writer(coder: object) -> LanguageModel:
    if not isinstance(coder, LanguageModel):
        raise InputError(
            "Only an ntma.LanguageModel can write names and summaries. This coder can only code."
        )
    return coder


def writing(snapshot: Snapshot, language: str | None) -> dict[str, str]:
    """What every prompt needs to know."""
    own_language = language_name(snapshot.store.manifest.provenance["language"])
    return {"question": question_of(snapshot), "language": language or own_language}


def sampled_passages(snapshot: Snapshot, topic: int, n: int, length: int) -> pd.DataFrame:
    """The row, start, end and quote of passages that count, at random: the strongest would all be alike."""
    store = snapshot.store
    passages = np.random.default_rng(0).permutation(snapshot.coding.counted(topic).passages)
    rows = store.scored.rows[passages]
    passages = passages[~pd.Index(store.scored.digests[rows]).duplicated()][:n]
    places = {
        "row": store.scored.rows[passages],
        "start": store.passages.starts[passages],
        "end": store.passages.ends[passages],
    }
    table = pd.DataFrame(places)
    quotes = []
    for text, start, end in zip(store.texts.iloc[table["row"]], table["start"], table["end"], strict=True):
        text = mask_contacts(text, blank=True)  # before it is cut, as half a contact would not be recognised
        if end - start >= SHORTEST_ALONE:  # the rest of the answer is about other topics
            quotes.append(quoting.quote(text[start:end], 0, end - start, length))
        else:
            quotes.append(quoting.quote(text, start, end, length))
    return table.assign(quote=quotes)


def suggest_frame(
    snapshot: Snapshot,
    coder: object,
    n_topics: int | None,
    language: str | None,
    wishes: str,
    report: Reporter,
) -> pd.DataFrame:
    model = writer(coder)
    scored = snapshot.store.scored
    scored.check_teachable()
    topics = snapshot.visible_topics.sort_values("mentions", ascending=False).head(MOST_TOPICS)
    found = topics["name"][topics["is_subject"]].tolist()
    if n_topics is None:
        n_topics = max(len(topics), 2)
    if not isinstance(n_topics, int | np.integer) or not 2 <= n_topics <= MOST_TOPICS:
        raise InputError(f"Ask for 2 to {MOST_TOPICS} topics, not {n_topics!r}.")
    texts = snapshot.store.texts.iloc[lottery(codable(scored))[::-1][:SAMPLE_ANSWERS]]  # not those to check
    answers = [mask_contacts(text, 0, min(len(text), LONGEST_ANSWER)) for text in texts]
    n_fitting = np.searchsorted(np.cumsum([len(answer) for answer in answers]), SAMPLE_CHARACTERS)
    report("Drawing up a frame", 0)
    return framing.propose_frame(
        model, answers[:n_fitting], found, int(n_topics), wishes=wishes, **writing(snapshot, language)
    )


def suggest_names(
    snapshot: Snapshot, coder: object, language: str | None, wishes: str, report: Reporter
) -> pd.DataFrame:
    """A name or a description that has been given already stays, with its heading."""
    model = writer(coder)
    now = snapshot.visible_topics
    wanting = now.index[(now["mentions"] > 0) & ~(now["named"] & (now["description"] != ""))]
    if wanting.empty:
        raise InputError("Every topic has been named and described already. Undo that to have it done again.")
    passages = {
        topic: sampled_passages(snapshot, topic, PASSAGES_FOR_A_NAME, LONGEST_PASSAGE)["quote"].tolist()
        for topic in wanting
    }
    progress = report.counting("Naming the topics", 0, 1)
    proposed = framing.propose_names(model, passages, progress, wishes=wishes, **writing(snapshot, language))
    now = now.loc[proposed.index].fillna({"heading": ""})
    is_taken = [bool(set(snapshot.topics.named(name)) - {topic}) for topic, name in proposed["name"].items()]
    return proposed.assign(
        name=proposed["name"].mask(now["named"] | np.array(is_taken), now["name"]),
        description=proposed["description"].mask(now["description"] != "", now["description"]),
        heading=proposed["heading"].mask(now["named"], now["heading"]),
    )


def naming_edit(snapshot: Snapshot, names: pd.DataFrame) -> Edit:
    """`names` has a name, description and heading by topic."""
    entries = _entries(names)
    topics = snapshot.topics.current(names.index)
    edits = []
    for topic, (name, details) in zip(topics, entries.items(), strict=True):
        snapshot.topics.check_free(name, topics)
        edits.append(Edit("rename", (topic,), "", name, details))
    return Edit.several(f"Named and described {snapshot.topics.in_words(topics)}", edits)


def frame_edit(snapshot: Snapshot, frame: pd.DataFrame) -> Edit:
    """A topic of the same name is kept, the rest of the frame is added, and all others are hidden."""
    entries = _entries(frame)
    edits, ids = additions(snapshot, entries)
    edits += [Edit("rename", (ids[name],), "", name, details) for name, details in entries.items()]
    edits.append(Edit("hide", tuple(topic for topic in snapshot.topics.ids if topic not in ids.values()), ""))
    return Edit.several(f"Put a frame of {len(entries)} topics in place", edits)


def additions(snapshot: Snapshot, entries: dict[str, dict[str, str]]) -> tuple[list[Edit], dict[str, int]]:
    """The edits after which each of these names is a visible topic's, and those topics' ids."""
    edits = []
    ids = {}
    next_id = len(snapshot.curation.frame.kept_as)
    for name, details in entries.items():
        if same := snapshot.topics.named(name):
            ids[name] = same[0]
        else:
            asked = NewTopic.of(snapshot, name, details.get("description"))
            edits.append(asked.edit(snapshot, asked.source(snapshot, competes=False)))
            ids[name] = next_id
            next_id += 1
    if hidden := snapshot.curation.frame.hidden.intersection(ids.values()):
        edits.append(Edit("show", tuple(sorted(hidden)), ""))
    return edits, ids


def _entries(frame: pd.DataFrame) -> dict[str, dict[str, str]]:
    """The description and heading of each name."""
    if not isinstance(frame, pd.DataFrame) or "name" not in frame or frame.empty:
        raise InputError("A frame is a table with a row for each topic: its name, description and heading.")
    entries: dict[str, dict[str, str]] = {}
    for name, description, heading in frame.reindex(columns=FIELDS).astype("str").fillna("").to_numpy():
        name = tidy_name(name)
        if name.casefold() in map(str.casefold, entries):
            raise InputError(f"The frame has “{name}” twice. Give each topic a name of its own.")
        entries[name] = {
            "description": tidy_description(description),
            "heading": tidy_name(heading) if heading.strip() else "",
        }
    return entries
