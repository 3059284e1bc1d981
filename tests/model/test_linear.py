import numpy as np
import torch
from sklearn.linear_model import Ridge
from sklearn.svm import LinearSVC

from ntma.model.linear.solver import fit_dual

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
