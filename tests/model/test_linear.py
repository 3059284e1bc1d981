import numpy as np
import pytest
import torch
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from ntma.model.linear.baseline import baseline_scores
from ntma.model.linear.blend import fit_blend
from ntma.model.linear.solver import fit_dual
from ntma.outcomes import Number
from tests.corpora import planted

rng = np.random.default_rng(0)
X = rng.random((60, 25)).astype(np.float32) / 3
signal = X @ rng.normal(size=25) + rng.normal(0, 0.1, 60)


def fitted(targets, **options):
    features = torch.as_tensor(X)
    goals = torch.as_tensor(targets, dtype=torch.float32)[:, None]
    dual, bias = fit_dual(lambda a: features @ (features.T @ a), goals, steps=40, **options)
    return (features @ features.T @ dual + bias).numpy().ravel()


def test_ridge_agrees_with_scikit_learn():
    np.testing.assert_allclose(
        fitted(signal, penalty=0.3, hinge=False), Ridge(0.3).fit(X, signal).predict(X), atol=1e-3
    )


def test_the_svm_agrees_with_scikit_learn():
    signs = np.sign(signal - np.median(signal))
    reference = LinearSVC(C=1, intercept_scaling=100, tol=1e-8, dual=False).fit(X, signs)
    np.testing.assert_allclose(
        fitted(signs, penalty=0.5, hinge=True), reference.decision_function(X), atol=1e-2
    )


def test_the_baseline_is_a_plain_scikit_learn_pipeline(trained, corpus, unseen):
    model, margins = trained("themes"), []
    for longest in (1, 2):
        counter = CountVectorizer(ngram_range=(1, longest)).fit(corpus.texts)
        uses = zip(counter.get_feature_names_out(), counter.transform(corpus.texts).sum(0).A1, strict=True)
        terms = [term for term, count in uses if count > 1]
        weigher = TfidfVectorizer(vocabulary=terms, ngram_range=(1, longest), sublinear_tf=True)
        margins.append(
            make_pipeline(weigher, LinearSVC())
            .fit(corpus.texts, corpus.themes)
            .decision_function(unseen.texts)
        )
    found = baseline_scores(model, corpus.texts, corpus.themes, unseen.texts)["tfidf"]
    np.testing.assert_allclose(found, np.mean(margins, axis=0), atol=0.02)


@pytest.mark.parametrize(("noise", "least", "most"), [(0.2, 0.55, 1), (0.6, 0.35, 0.65), (30, 0, 0.05)])
def test_attentions_weight_follows_its_merit(noise, least, most):
    rng = np.random.default_rng(0)
    truth = rng.normal(size=(400, 1))
    attention, evidence = ((truth + rng.normal(0, sd, truth.shape)) / (1 + sd**2) for sd in (noise, 0.6))
    assert least <= fit_blend(attention, evidence, 0.0, truth, Number()).weights["attention"] <= most


def test_the_baseline_is_the_same_on_every_run(trained):
    many, new = planted(3_000, seed=2), planted(50, seed=3)
    labels = np.random.default_rng(0).permutation(many.themes).tolist()  # so that the solver has work to do
    first, second = (baseline_scores(trained("themes"), many.texts, labels, new.texts) for _ in range(2))
    np.testing.assert_array_equal(first["tfidf"], second["tfidf"])
