"""Training the encoder: items that one user took close together get near vectors."""

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from lightcf import ops
from lightcf.data import Interactions
from lightcf.data.catalogue import Catalogue
from lightcf.data.ordering import sort_rows
from lightcf.fitting.reranking import adam
from lightcf.scorers.content.content import Encoder, times
from lightcf.scorers.content.terms import Vocabulary, column_keys, cosines, term_rows
from lightcf.training.devices import torch_for_training

DIM, STEPS, RATE, TEMPERATURE, DROPOUT = 128, 400, 0.02, 0.15, 0.3
TARGETS, RIVALS, SOURCES, REACH = (
    1024,
    256,
    4,
    12,
)  # in a step; of those, the negatives; for each; events to either side
MOST_ITEMS = 100_000  # that terms are learned from
TRIALS, SHUFFLES, SURE = 20_000, 12, 5  # pairs and shuffled catalogues that a column is tried on; standard deviations


def learn_encoder(data: Interactions, whole: Catalogue, seed: int, start: Encoder | None = None) -> Encoder:
    """Learn from the columns that tell what is taken together or, with `start`, go on with its columns."""
    rng = np.random.default_rng(seed)
    is_kept = np.zeros(len(data.items), bool)
    is_kept[data.by_popularity[:MOST_ITEMS]] = True
    is_kept &= (whole.ids.rows(data.items) >= 0) & (data.item_degrees > 0)
    catalogue = whole.aligned(data.items.where(is_kept))
    steps = min(STEPS, 20 + len(data) // 400) // (3 if start else 1)
    examples = _examples(data, is_kept, max(steps * TARGETS, TRIALS), rng)
    if start is None:
        vocabularies = _vocabularies(whole, catalogue, rng)
        telling = {key: each for key, each in vocabularies.items() if _tells(catalogue, {key: each}, examples, rng)}
        size = 1 + sum(len(each.terms) for each in (telling or vocabularies).values())
        start = Encoder(telling or vocabularies, rng.normal(0, 0.1, (size, DIM)).astype(np.float32), bool(telling))
    if not start.is_telling or not len(examples):
        return start
    rows, batches = (
        term_rows(catalogue, catalogue.ids, start.vocabularies),
        np.split(examples[: steps * TARGETS], steps),
    )
    return Encoder(start.vocabularies, _trained(start.table, rows, batches, rng), True)


def _vocabularies(whole: Catalogue, known: Catalogue, rng: np.random.Generator) -> dict[str, Vocabulary]:
    """From the known items, and as many others as there is room for."""
    others = whole.ids.where(rng.random(len(whole)) * len(whole) < MOST_ITEMS - len(known))
    sample = whole.aligned(known.ids.extended(others))
    return {key: Vocabulary.of(sample.columns[name], sample.kinds[name]) for key, name in column_keys(sample).items()}


def _examples(data: Interactions, is_kept: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Rows of one kept item and `SOURCES` that its user took around then. Popular items come up less than they did."""
    users, items = data.matrix.tocoo().coords
    pairs = np.flatnonzero(is_kept[items])
    moments = [] if data.times is None else [data.times[pairs]]
    order, _ = sort_rows(users[pairs].astype(np.int64), *moments, rng.random(len(pairs), np.float32))
    users, items = users[pairs[order]], (is_kept.cumsum(dtype=np.int32) - 1)[items[pairs[order]]]
    sizes = np.bincount(users, minlength=1)
    chances = (sizes[users] > 1) / np.sqrt(np.bincount(items)[items])
    if not chances.any():
        return np.empty((0, 1 + SOURCES), np.int32)
    targets, ends = rng.choice(len(items), (count, 1), p=chances / chances.sum()), sizes.cumsum()
    first = np.maximum((ends - sizes)[users[targets]], targets - REACH)
    others = rng.integers(first, np.minimum(ends[users[targets]] - 1, targets + REACH), (count, SOURCES))
    return items[np.hstack([targets, others + (others >= targets)])]


def _tells(catalogue: Catalogue, column: dict[str, Vocabulary], examples: np.ndarray, rng: np.random.Generator) -> bool:
    """Whether items that are taken together share more of a column than they would if it were shuffled."""
    if not len(examples):
        return False
    rows = term_rows(catalogue, catalogue.ids, column)
    orders = [np.arange(len(catalogue)), *(rng.permutation(len(catalogue)) for _ in range(SHUFFLES))]
    pairs = (order.astype(np.int32)[examples[:TRIALS]] for order in orders)
    real, *shuffled = (cosines(rows, each[:, 0].copy(), each[:, 1:2].copy()).mean() for each in pairs)
    return bool(real > np.mean(shuffled) + SURE * np.std(shuffled, ddof=1) + 1e-6)


def _trained(start: np.ndarray, rows: csr_array, batches: list[np.ndarray], rng: np.random.Generator) -> np.ndarray:
    with torch_for_training(torch.device("cpu")):
        table = torch.tensor(start)
        moments = [[torch.zeros_like(table)] for _ in range(2)]
        for step, batch in enumerate(batches):
            terms = rows[batch.T.ravel()]
            terms.data *= rng.random(terms.nnz, np.float32) > DROPOUT
            terms.eliminate_zeros()
            vectors = torch.from_numpy(times(terms, table.numpy())).requires_grad_()
            (slopes,) = torch.autograd.grad(_loss(ops.normalize(vectors)), vectors)
            gradient = torch.from_numpy(times(terms.T.tocsr(), slopes.numpy()))
            adam([table], [gradient], moments, step, RATE * (1 - step / len(batches)), 0)
    return table.numpy()


def _loss(units: Tensor) -> Tensor:
    """A softmax over targets, in which the sources' votes add up, so that one close source is enough."""
    targets, sources = units[:TARGETS], units[TARGETS:] / TEMPERATURE
    right = (sources.view(SOURCES, TARGETS, -1) * targets).sum(2).exp().sum(0)
    wrong = ops.times(sources, targets[:RIVALS].T).exp().view(SOURCES, TARGETS, -1).sum((0, 2))
    return (wrong / right).log1p().mean()
