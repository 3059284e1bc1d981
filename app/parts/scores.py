"""How well the model predicts, wherever its predictions show."""

from app.parts.text import answer, draw, link, note, stats
from ntma.report import wording
from ntma.study import Scores, Study


def show_verdict(scores: Scores) -> None:
    if scores.verdict == "better":
        draw(answer(scores.verdict_text))
    else:
        note(scores.verdict_text, "info" if scores.verdict == "level" else "warning")


def warn_if_failed(study: Study) -> None:
    scores = study.best_scores
    if scores and scores.verdict not in ("better", "level"):
        note(f"{scores.verdict_text} " + link("See its scores →", "quality", tab="scores"), "warning")


def score_cards(study: Study, scores: Scores) -> None:
    assert study.outcome is not None
    score = study.outcome.write_score
    rows = scores.table
    cards = [
        (scores.metric_name, score(scores.value), f"95% interval {score(scores.low)} to {score(scores.high)}")
    ]
    if scores.imbalanced:
        cards.append(
            ("Macro-F1", wording.decimal(rows.at["model", "macro_f1"], 3), "counts rare labels equally")
        )
    for key, detail in (("tfidf", "a strong standard method"), ("constant", "without reading the text")):
        if key in rows.index:
            cards.append((rows.at[key, "name"], score(rows.at[key, "score"]), detail))
    stats(cards, lead=True)
