"""Adding a file as a study's next wave, and what each wave changed."""

from functools import partial

import numpy as np
import streamlit as st
from markupsafe import Markup

from app import address, state
from app.address import Link, href
from app.parts import clicks
from app.parts.findings import show_headlines
from app.parts.jobs import retry_button, watch
from app.parts.lasso import Lasso, keep_selection
from app.parts.passages import lit
from app.parts.text import draw, empty, flag, heading, link, links, note, section, small
from app.parts.uploads import column_name
from ntma import InputError
from ntma.corpus import Corpus
from ntma.corpus.matching import ROLE_NAMES, match_columns, questions_of, same_text
from ntma.report import wording
from ntma.report.sentences import out_of
from ntma.study import Study
from ntma.study.linked import other_questions, sharing_last_wave
from ntma.workspace import Draft, Job

EXAMPLES_SHOWN = 3
ABSENT = ""  # no column has this name


def wave_form(study: Study, draft: Draft) -> None:
    """Shows which column is taken for which, before anything is added."""
    file = draft.corpus
    others = other_questions(study)
    heading(
        "Add as the next wave",
        f"The {wording.counted(len(file), 'row')} of “{file.name}” join this study, and every count "
        "includes them. Your edits stay.",
    )
    with st.form("wave", border=False, width=760):
        name_key = f"{draft.id}-name"
        st.text_input("Name of the wave", placeholder="Optional, such as Spring", max_chars=60, key=name_key)
        draw(section("Match the columns", "For each of the study's, choose this file's."))
        text_keys = {study: _column_box(draft, "Text", study.question, file.roles.text[0])}
        for other in others:
            found = same_text(file, other.corpus.roles.text, questions_of(other.corpus))
            is_free = found is not None and found != file.roles.text
            column = found[0] if found and is_free else None
            text_keys[other] = _column_box(draft, "Linked question", other.question, column)
        keys = {}
        for match in match_columns(study.corpus, file, [study.wave_column or ""]):
            wanted = column_name(study.corpus, match.name)
            role = ROLE_NAMES[match.role].capitalize()
            keys[match.name] = _column_box(draft, role, wanted, match.column or ABSENT, is_sure=match.is_sure)

        def add() -> Link:
            columns = {name: st.session_state[key] or None for name, key in keys.items()}
            waves = {}
            for each, key in text_keys.items():
                if st.session_state[key] is None:
                    raise InputError(f"Choose the column for “{each.question}”.")
                if st.session_state[key] != ABSENT:
                    waves[each.folder.name] = _with_text(file, st.session_state[key])
            name = st.session_state[name_key].strip() or None
            state.workspace().add_waves(waves, name=name, columns=columns, draft_id=draft.id)
            return Link(href("apply", tab="waves"), replace=True)

        with st.container(horizontal=True, vertical_alignment="center"):
            clicks.submit_button("Add the wave", add, key="add-wave", type="primary")
            draw(links(link("Back to the scores", "apply", draft=draft.id)))


def _with_text(file: Corpus, column: str) -> Corpus:
    """Columns that are joined to the text stay so."""
    return file.with_roles(text=file.roles.text if column == file.roles.text[0] else column)


def _column_box(draft: Draft, role: str, wanted: str, column: str | None, *, is_sure: bool = True) -> str:
    """Returns the box's key. A `column` of None leaves it empty."""
    options = list(dict.fromkeys([*draft.corpus.table, *filter(None, [column])]))
    if role != "Text":
        options.append(ABSENT)
    key = f"{draft.id}-{draft.corpus.sheet}-{draft.corpus.text_column}-{role}-{wanted}"
    doubt = Markup()
    if not is_sure:
        doubt = flag("check this", "The heading differs, but the values look alike.")
    elif not column:
        doubt = flag("not found", "Choose it if this file has it under another heading.")
    left, right = st.columns(2, vertical_alignment="center")
    left.html(str(Markup("<p><b>{}:</b> <bdi>{}</bdi> {}</p>").format(role, wanted, doubt)))
    right.selectbox(
        f"{role} in this file",
        options,
        None if column is None else options.index(column),
        format_func=lambda name: column_name(draft.corpus, name) if name else "Not in this file",
        placeholder="Choose a column",
        label_visibility="collapsed",
        key=key,
    )
    return key


def show_waves(study: Study) -> None:
    for job in state.workspace().jobs(state.study_id(), "wave"):
        status = job.status()
        if status.active:
            draw(section("Adding the wave"))
            watch(job)
            return
        if status.state != "done":
            if status.state == "failed":
                note(f"A wave could not be added. {status.error}", "error")
            else:
                note("Adding a wave was cancelled, so this study is as it was.")
            with st.container(horizontal=True):
                retry_button(job)
                clicks.button("Dismiss", partial(_dismiss, job), key=f"dismiss-{job.id}")
    if len(study.waves) < 2:
        why = "Upload the next round of answers and add it as a wave, to see what changed and what is new."
        empty("This study has one wave", why, link("Upload files", "apply"))
        return
    waves = study.waves["rows"]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        wave = address.select(
            "Wave",
            "wave",
            list(waves.index[:0:-1]),
            lambda name: f"{name} ({wording.counted(waves[name], 'row')})",
            width=320,
        )
        _removal(study)
    prefix = f"{wave}: "
    if notes := [note.removeprefix(prefix) for note in study.corpus.notes if note.startswith(prefix)]:
        draw(small(" ".join(notes)))
    show_headlines(state.remember(study, study.compare_waves, wave))
    draw(links(link("Compare the waves, with intervals →", "trends", tab="waves", wave=wave)))
    if study.by_passage:
        _uncovered(study, wave)


def _dismiss(job: Job) -> None:
    for each in state.workspace().together(job):
        each.dismiss()


def _removal(study: Study) -> None:
    last = study.waves.index[-1]

    def remove() -> Link:
        studies = sharing_last_wave(study)
        if any(
            job.status().active
            for each in studies
            for job in state.workspace().jobs(each.folder.name, "wave")
        ):
            raise InputError("A wave is being added. Wait for that to end, or cancel it.")
        for each in studies:
            each.remove_wave(last)
        return Link(
            href("apply", tab="waves", filter=None, adjust=None), replace=True, words=f"Removed “{last}”."
        )

    with st.popover(
        "Remove the last wave", icon=":material/playlist_remove:", key=f"removal-{clicks.turn()}"
    ):
        rows = wording.counted(study.waves["rows"].iloc[-1], "row")
        scope = " and its linked questions" if study.questions else ""
        st.container(width=340).html(
            small(
                f"The {rows} of “{last}” leave this study{scope}, along with your reviews of them. "
                "Your other edits stay. Undo cannot bring the wave back, but you can add its file again."
            )
        )
        clicks.button("Remove it", remove, key="remove-wave", type="primary")


def _uncovered(study: Study, wave: str) -> None:
    with st.spinner("Looking for new themes"):
        themes = state.remember(study, study.uncovered, wave)
    nothing = "" if len(themes) else "No new subject stands out in this wave."
    draw(section("What no topic covers", nothing))
    texts = study.documents["text"]
    for name, count, rows in themes[["name", "mentions", "rows"]].to_numpy():
        selection = keep_selection(study, Lasso(np.sort(rows)))
        with st.container(border=True, gap="xsmall"):
            draw(
                section(name, f"{out_of(count, study.waves['rows'][wave])} of this wave's rows"),
                *(
                    Markup('<p dir="auto"><q>{}</q></p>').format(lit(texts.iloc[row], []))
                    for row in rows[:EXAMPLES_SHOWN]
                ),
                links(link("Make it a topic →", "topics", tab="add", name=name, selection=selection)),
            )
