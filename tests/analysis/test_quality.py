import numpy as np
import pytest
from scipy import sparse

from ntma.analysis.quality import coherence, completion_perplexity, diversity, top_terms
from ntma.analysis.stability import agreement_with_refit, likeness_by_chance, likeness_by_words
from ntma.analysis.sweep import default_values
from ntma.topics.documents import fit_topics


def test_coherence_and_diversity_by_hand():
    counts = sparse.csr_matrix([[2, 1, 0, 1], [1, 3, 0, 1], [1, 0, 0, 1], [0, 0, 1, 1]])
    top = np.array([[0, 1], [1, 2], [0, 3]])
    assert coherence(top, counts) == pytest.approx([np.log(0.5 / (0.75 * 0.5)) / -np.log(0.5), -1, 0])
    assert diversity(top) == 4 / 6
    assert top_terms(np.array([[0.2, 0.5, 0.3]]), 10).tolist() == [[1, 2, 0]]


def planted(n, length, rng):
    """Eight topics of fifty words each, with frequencies as uneven as real words'."""
    beta = np.kron(np.eye(8), 1 / np.arange(1, 51))
    beta /= beta.sum(axis=1, keepdims=True)
    return beta, rng.multinomial(length, rng.dirichlet([0.05] * 8, n) @ beta)


def test_perplexity_is_the_vocabulary_size_for_flat_topics_and_lower_for_true_ones():
    beta, counts = planted(200, 40, np.random.default_rng(0))
    counts = sparse.csr_matrix(counts)
    assert completion_perplexity(counts, np.full((3, 400), 1 / 400)) == pytest.approx(400, rel=1e-3)
    assert completion_perplexity(counts, beta) < 60


def stability(counts, n_topics):
    def fit(words, kept, seed):
        return fit_topics(words[kept], n_topics, seed=seed)

    counts, units = sparse.csr_matrix(counts, dtype=np.float32), np.arange(len(counts))
    beta, chance = fit_topics(counts, n_topics), likeness_by_chance(counts, units, fit)
    return np.mean([likeness_by_words(counts, beta, units, fit, seed) > chance for seed in range(1, 5)])


def test_a_topic_comes_back_only_if_a_refit_counts_the_same_documents():
    raised, unrelated = np.random.default_rng(0).random((2, 500, 3)) < 0.2
    refitted = np.column_stack([unrelated[:, 0], raised[:, 2], raised[:, 0] & ~unrelated[:, 1]])
    assert (agreement_with_refit(raised, refitted) >= 0.5).tolist() == [True, False, True]


@pytest.mark.parametrize("length", [10, 80])
def test_planted_topics_are_stable_and_their_shuffled_words_are_not(length):
    rng = np.random.default_rng(0)
    counts = planted(600, length, rng)[1]
    shuffled = rng.multinomial(length, counts.sum(axis=0) / counts.sum(), size=600)

    assert stability(counts, 8) > 0.85
    assert stability(shuffled, 8) < 0.2


@pytest.mark.parametrize(("n", "n_terms"), [(200, 300), (1500, 600), (400, 40)])
def test_short_noise_is_unstable_though_each_frequent_word_leads_a_topic(n, n_terms):
    frequencies = 1 / np.arange(1, n_terms + 1)
    counts = np.random.default_rng(0).multinomial(5, frequencies / frequencies.sum(), size=n)
    assert stability(counts, 10) < 0.3


def test_the_sweep_tries_ten_sizes_around_the_current_one():
    values = default_values(10_000, 5000, 50)
    assert (len(values), values[0], values[-1], 50 in values) == (10, 5, 80, True)
    assert max(default_values(30, 40, 3)) == 3
