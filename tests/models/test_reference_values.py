"""One training step of each model against its authors' own program."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy.sparse import csr_array

from lightcf.graph import Graph
from lightcf.graph.low_rank import LowRankGraph
from lightcf.models import Batch, Network
from lightcf.ops import Draws, memory
from lightcf.training.config import configure

FILES = sorted(path for path in (Path(__file__).parents[1] / "reference").glob("*.json") if path.stem != "metrics")
NAMES = {
    "d": "dim",
    "L": "layers",
    "h": "hyperedges",
    "q": "rank",
    "tau": "temperature",
    "lambda": "l2",
    "lambda1": "contrast",
    "lambda2": "l2",
    "epsilon": "noise",
    "l_star": "contrast_layer",
    "hinge_divisor": "hinge_divisor",
}
SELFREC_SHIFT = 2.5e-5  # its ranking loss has 1e-5 inside the logarithm, and ours is plain softplus


class GivenDraws(Draws):
    """Replays the masks and noise that the authors' program drew. Each kind is known by its shape."""

    def __init__(self, given, like):
        self.like, self.queues = like, {}
        draws = [*given.get("H_keep_user", []), *given.get("H_keep_item", [])]
        draws += [layer for noisy_pass in given.get("xi", []) for layer in noisy_pass]
        draws += [u + i for u, i in zip(given.get("node_keep_user", []), given.get("node_keep_item", []), strict=True)]
        if "edge_keep_to_user" in given:
            masks = np.stack([given["edge_keep_to_user"], given["edge_keep_to_item"]], -1)
            draws += list(masks.reshape(-1, *masks.shape[-2:]))
        for values in map(np.array, draws):
            self.queues.setdefault(values.shape, []).append(values)

    def uniform(self, *shape):
        return torch.from_numpy(self.queues[shape].pop(0)).to(self.like)

    def bernoulli(self, keep, *shape):
        return self.uniform(*shape).bool()


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_a_step_matches_the_authors(file, path):
    case = json.loads(file.read_text())
    settings, given, expected = case["settings"], case.get("given", {}), case["expected"]
    dtype = torch.float32 if path in memory.COMPILED_DEVICES else torch.float64
    tolerance = 1e-5 if dtype == torch.float32 else 2e-7

    def tensor(values):
        return torch.tensor(values, dtype=dtype, device=path)

    def by_node(named, prefix):
        return np.vstack([named[f"{prefix}_user"], named[f"{prefix}_item"]])

    def weights_of(named):
        return {"table": by_node(named, "E0")} | {name: v for name, v in named.items() if not name.startswith("E0")}

    changes = {NAMES[name]: value for name, value in settings.items() if name in NAMES}
    config = configure(settings["model"], "paper", defaults=changes | {"edge_dropout": 1 - settings.get("keep", 1)})
    model, (users, items, pairs) = config.model, case["graph"].values()
    graph = Graph.build(csr_array((np.ones(len(pairs)), np.transpose(pairs)), (users, items)), path, dtype)
    weights = {name: tensor(values).requires_grad_() for name, values in weights_of(case["parameters"]).items()}
    assert {name: w.shape for name, w in model.initial_weights(graph).items()} == {
        n: w.shape for n, w in weights.items()
    }
    constants = {}
    if "U_q" in given:
        constants["svd"] = LowRankGraph.of(*(np.array(given[name]) for name in ("U_q", "S_q", "V_q")), graph.weights)
    user, positive, negative = (
        torch.tensor(case["batch"][name], dtype=torch.int32, device=path) for name in case["batch"]
    )
    batch = Batch(user, positive + users, negative + users, users + items, config.loss)

    def net(training=True):
        return Network(graph, weights, GivenDraws(given, graph.weights) if training else None, constants)

    def close(found, wanted, slack=0.0):
        np.testing.assert_allclose(found.detach().cpu(), wanted, rtol=0, atol=tolerance + slack)

    close(model.encode(net()), by_node(expected, "E"))
    if "E_user_test" in expected:
        close(model.encode(net(training=False)), np.vstack([expected["E_user_test"], expected["E_item_test"]]))
    slack = SELFREC_SHIFT if "simgcl" in file.stem else 0
    terms = model.loss_terms(net(), batch)
    assert {*terms, "total"} == set(expected["loss"])
    for name, value in terms.items():
        close(value, expected["loss"][name], slack * (name == "ranking"))
    gradients = torch.autograd.grad(sum(terms.values()), list(weights.values()))
    for gradient, wanted in zip(gradients, weights_of(expected["gradient"]).values(), strict=True):
        close(gradient.to_dense(), wanted, slack / 10)
