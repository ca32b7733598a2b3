"""Training at low temperatures, and whether stable arithmetic alone cures the original LightGCL's explosion."""

import argparse
from typing import ClassVar

import numpy as np
from harness import print_machine, print_table

import lightcf
from lightcf.models import MODELS, Contrastive, Model

LARGEST_EXP = np.log(np.finfo(np.float32).max)
# Temperature, weight of the contrast, whether W is used, and epochs. The first two are the authors' settings.
EXPLOSION_CASES = [
    (0.5, 1e-7, True, 100),
    (0.1, 1e-5, True, 100),
    (0.1, 1e-3, True, 100),
    (0.1, 1e-3, True, 500),
    (0.1, 1e-3, False, 100),
    (0.01, 1e-5, True, 100),
    (0.01, 1e-5, False, 100),
]


class Watched(lightcf.LightGCLOriginal):
    """Notes each step's largest log-sum-exp. Above `LARGEST_EXP`, the authors' sum of exponentials is infinite."""

    peaks: ClassVar[list[float]] = []

    def loss_terms(self, net, batch):
        self.peaks.append(-np.inf)
        return super().loss_terms(net, batch)

    def partition(self, *arguments):
        values = super().partition(*arguments)
        self.peaks[-1] = max(self.peaks[-1], values.max().item())
        return values


def outcome(recommender: lightcf.Recommender, test: lightcf.Interactions) -> list[str]:
    norms = [epoch["largest_gradient_norm"] for epoch in recommender.history]
    return [f"{norms[0]:.2g}", f"{max(norms):.2g}", f"{recommender.evaluate(test)['recall@20']:.4f}"]


def cold(data: lightcf.Interactions, test: lightcf.Interactions) -> None:
    rows = []
    for name, kind in MODELS.built_in.items():
        if issubclass(kind, Model):
            preset = "paper" if issubclass(kind, Contrastive) else None  # the others' BPR has no temperature
            recommender = lightcf.fit(data, name, preset=preset, temperature=0.01, progress=False)
            rows.append([name, str(recommender.about["epochs"]), *outcome(recommender, test)])
    print_table("Temperature 0.01", ["Model", "Epochs", "First gradient norm", "Largest", "Recall@20"], rows)


def explosion(data: lightcf.Interactions, test: lightcf.Interactions) -> None:
    rows = []
    for temperature, contrast, projector, epochs in EXPLOSION_CASES:
        Watched.peaks.clear()
        model = Watched(temperature=temperature, contrast=contrast, projector=projector)
        recommender = lightcf.fit(data, model, preset="paper", sampler="user-uniform", epochs=epochs, progress=False)
        overflows = np.flatnonzero(np.array(Watched.peaks) > LARGEST_EXP)
        stretch = max(np.linalg.norm(w, 2) for name, w in recommender.scorer.weights.items() if name != "table")
        settings = [f"{temperature}", f"{contrast:g}", f"{epochs}", f"{stretch:.1f}" if projector else "no W"]
        first = f"step {overflows[0] + 1}" if len(overflows) else "never"
        rows.append([*settings, f"{max(Watched.peaks):.0f}", first, *outcome(recommender, test)])
    header = [
        "τ",
        "λ₁",
        "Epochs",
        "Final ‖W‖₂",
        "Largest log-sum-exp",
        "Raw exp overflows",
        "First gradient norm",
        "Largest",
    ]
    print_table("lightgcl-original under user-uniform", [*header, "Recall@20"], rows)


def main() -> None:
    parts = {"cold": cold, "explosion": explosion}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="a benchmark folder")
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    arguments = parser.parse_args()
    dataset = lightcf.read_dataset(arguments.folder)
    print_machine("torch")
    for name in arguments.parts:
        parts[name](dataset.train, dataset.test)


if __name__ == "__main__":
    main()
