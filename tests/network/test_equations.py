"""The network against the equations, written out one document and one token at a time."""

import numpy as np
import pytest
import torch
from torch import nn
from torch.distributions import Normal, kl_divergence
from torch.testing import assert_close

from ntma.network.batches import Detected, TokenLogits
from ntma.network.training import Objective, Supervision
from ntma.outcomes import Classes


def literal_beta(network):
    return torch.softmax(network.topic_vectors @ network.term_vectors.T, dim=1)


def literal_states(network, words):
    encoder, settings = network.predictor.encoder, network.settings
    gru, window = nn.GRU(settings.word_dim, settings.hidden_dim, bidirectional=True), settings.window
    weights = dict(encoder.ahead.named_parameters())
    weights |= {f"{name}_reverse": weight for name, weight in encoder.behind.named_parameters()}
    embedded = encoder.embeddings[torch.as_tensor(words).long()]
    states = torch.cat([torch.func.functional_call(gru, weights, part)[0] for part in embedded.split(window)])
    return torch.cat([states, embedded], 1) if network.settings.join_embedding else states


def literal_scores(network, words, t, logits=None):
    side, config = network.predictor, network.settings
    if not len(words):
        return side.output.bias
    h = literal_states(network, words)
    if logits is None:
        terms = network.term_vectors.detach()
        u = [torch.tanh(side.project.weight @ h_i + side.project.bias) for h_i in h]
        u = [
            u_i + config.topic_focus * terms[w] if w < len(terms) else u_i
            for u_i, w in zip(u, words, strict=True)
        ]
        logits = torch.stack([torch.stack([u_i @ v_k for v_k in network.topic_vectors]) for u_i in u])
    alpha = sum(logits[:, k].softmax(0) * (t_k - config.offset / len(t)) for k, t_k in enumerate(t))
    return side.output.weight @ (alpha @ h) + side.output.bias


@pytest.mark.parametrize("preset", ["offline", "paper"])
def test_attention_and_its_gradients_follow_the_equations(build, preset):
    network, documents, texts, _ = build(preset, window=16 if preset == "offline" else 30)
    rows = np.arange(len(texts))
    shares = torch.rand(len(texts), 3, generator=torch.Generator().manual_seed(1)).softmax(1)
    windows = documents.windows(rows, network.settings.window)
    fast = network.attend(windows, shares).scores
    slow = torch.stack([literal_scores(network, words, t) for words, t in zip(texts, shares, strict=True)])
    assert_close(fast, slow, atol=1e-5, rtol=1e-4)

    side = network.predictor
    weights = [network.topic_vectors, *side.encoder.parameters(), *side.project.parameters()]
    gradients = [torch.autograd.grad(scores.square().sum(), weights) for scores in (fast, slow)]
    assert_close(*gradients, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("preset", ["offline", "paper"])
def test_the_objective_is_the_negative_elbo(build, preset, monkeypatch):
    monkeypatch.setattr("ntma.network.hardware.has_bfloat16", lambda device: False)
    quiet = dict.fromkeys(("dropout", "word_dropout", "posterior_dropout", "share_head_weight"), 0.0)
    network, documents, texts, training = build(preset, window=30, train_tokens=30, per_token=False, **quiet)
    rows, labels = np.arange(len(texts)), np.array([0, 1, 1, 0, 1, 0])
    supervision = Supervision(Classes([0, 1]), np.eye(2, dtype=np.float32)[labels], rows >= 0, rows[:0])
    loss, _ = Objective(network, documents, supervision, training, seed=3)(rows, learn_topics=True)

    beta, bags, noise = literal_beta(network), documents.bags(rows), torch.Generator().manual_seed(3)
    mean, log_variance = network.posterior.moments(bags, beta.T, noise)
    spread, epsilon = (log_variance / 2).exp(), torch.randn(mean.shape, generator=noise)
    elbo = 0
    for row, words in enumerate(texts):
        t = torch.softmax(network.posterior.to_shares(mean[row] + spread[row] * epsilon[row]), 0)
        elbo += sum(torch.log((t @ beta)[word]) for word in words if word < beta.shape[1])
        elbo += torch.log_softmax(literal_scores(network, words, t), 0)[labels[row]]
        elbo -= kl_divergence(Normal(mean[row], spread[row]), Normal(0.0, 1.0)).sum()
    assert_close(loss, -elbo / len(texts), atol=1e-4, rtol=1e-4)


def test_the_warm_start_is_reproduced_exactly(build):
    network, *_ = build()
    beta = torch.rand(3, 7, generator=torch.Generator().manual_seed(0)).mul(5).softmax(1)
    network.initialise(torch.Generator().manual_seed(0), beta)
    assert_close(literal_beta(network), beta)


def test_given_topics_bring_their_own_shares_and_logits(build):
    rng = np.random.default_rng(0)
    words = rng.random((6, 3)).astype(np.float32)
    logits = rng.normal(size=(54, 3)).astype(np.float32)
    network, batcher, texts, _ = build(detected=Detected(words, TokenLogits([(logits, np.arange(54))])))
    rows = np.arange(len(texts))
    output = network(batcher.bags(rows), batcher.windows(rows, network.settings.window))
    smoothed = torch.tensor(words) + 0.1 / 3
    assert_close(output.shares, smoothed / smoothed.sum(1, keepdim=True))

    by_text = torch.tensor(logits).split([*map(len, texts)])
    slow = [literal_scores(network, *own) for own in zip(texts, output.shares + 1 / 3, by_text, strict=True)]
    assert_close(output.attention.scores, torch.stack(slow), atol=1e-5, rtol=1e-4)
    assert all(
        name.startswith(("predictor.encoder", "predictor.output")) for name, _ in network.named_parameters()
    )
