import numpy
import pytest
import torch
from scipy.sparse import diags
from sklearn.cluster import AgglomerativeClustering

from spacy_shact.tree.clustering import gap_tree, linkage_tree, list_nodes, neighbour_distances

LENGTHS = [1, 2, 3, 9, 17, 6]


def slow_tree(n_words, distance):
    clusters = [[word] for word in range(n_words)]
    merges = {}
    while len(clusters) > 1:
        widths = [distance(clusters[i], clusters[i + 1]) for i in range(len(clusters) - 1)]
        i = widths.index(min(widths))
        clusters[i : i + 2] = [clusters[i] + clusters[i + 1]]
        merges[clusters[i][0], clusters[i][-1] + 1] = min(widths)
    return merges


def row_of(merges, row, n_words):
    starts, ends, distances = (part[row, : n_words - 1].tolist() for part in vars(merges).values())
    return dict(zip(zip(starts, ends, strict=True), distances, strict=True))


def random_values(seed, shape, n_levels):
    return torch.randint(n_levels, shape, generator=torch.Generator().manual_seed(seed)).float()


@pytest.mark.parametrize("n_levels", [1, 3, 10**6])
@pytest.mark.parametrize("seed", range(5))
def test_gap_tree_equals_slow_merging_with_ties_and_padding(seed, n_levels):
    gaps = random_values(seed, (len(LENGTHS), max(LENGTHS) - 1), n_levels)
    merges = gap_tree(gaps, torch.tensor(LENGTHS))
    for row, n_words in enumerate(LENGTHS):
        expected = slow_tree(n_words, lambda left, _, row=row: gaps[row, left[-1]].item())
        assert row_of(merges, row, n_words) == expected


@pytest.mark.parametrize("n_levels", [1, 4, 10**6])
@pytest.mark.parametrize("seed", range(5))
def test_linkage_tree_equals_slow_merging_with_ties_and_padding(seed, n_levels):
    table = random_values(seed, (len(LENGTHS), max(LENGTHS), max(LENGTHS)), n_levels)
    table = table + table.transpose(1, 2)
    merges = linkage_tree(table, torch.tensor(LENGTHS))
    for row, n_words in enumerate(LENGTHS):
        pairs = table[row].tolist()
        expected = slow_tree(n_words, lambda a, b, d=pairs: min(d[i][j] for i in a for j in b))
        assert row_of(merges, row, n_words) == expected


@pytest.mark.parametrize("seed", range(20))
def test_gap_tree_equals_scikit_learn_with_only_neighbours_connected(seed):
    n_words = 3 + 2 * seed
    vectors = numpy.random.default_rng(seed).normal(size=(n_words, 8))
    chain = diags([1.0, 1.0], [-1, 1], shape=(n_words, n_words))
    oracle = AgglomerativeClustering(1, metric="cosine", linkage="single", connectivity=chain)
    members = [{word} for word in range(n_words)]
    for a, b in oracle.fit(vectors).children_:
        members.append(members[a] | members[b])
    merges = gap_tree(neighbour_distances(torch.tensor(vectors)[None]), torch.tensor([n_words]))
    assert set(row_of(merges, 0, n_words)) == {(min(m), max(m) + 1) for m in members[n_words:]}


def test_nodes_are_numbered_through_the_batch():
    lengths = torch.tensor([1, 3])
    spans, distances = list_nodes(
        gap_tree(torch.tensor([[9.0, 9.0], [2.0, 1.0]]), lengths), lengths
    )
    assert spans.tolist() == [[0, 1], [1, 2], [2, 3], [3, 4], [1, 4], [2, 4]]
    assert distances.tolist() == [0, 0, 0, 0, 2, 1]


def test_gaps_that_are_not_numbers_still_give_a_tree():
    merges = gap_tree(torch.tensor([[torch.nan, torch.nan, torch.inf]]), torch.tensor([4]))
    assert set(row_of(merges, 0, 4)) == {(0, 2), (0, 3), (0, 4)}


def test_linkage_tree_takes_half_precision():
    table = random_values(0, (len(LENGTHS), max(LENGTHS), max(LENGTHS)), 100)
    half, full = (linkage_tree(t, torch.tensor(LENGTHS)) for t in (table.half(), table))
    torch.testing.assert_close(vars(half), vars(full))
