"""The command that compiles ahead of time."""

import logging
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

from typer import Argument

import lightcf
from lightcf.cli.display import note


def compile(
    models: Annotated[list[Path] | None, Argument(help="Model files.  [default: the kinds that fit makes]")] = None,
) -> None:
    """Compile the kernels that serving needs, so that the first start is as quick as later ones."""
    from lightcf.recommender.dummies import dummies
    from lightcf.server.warming import warm

    note("Compiling the kernels. This takes about a minute.")
    logging.getLogger("lightcf").setLevel(logging.WARNING)  # nobody asked what the stand-ins are made of
    for model in map(lightcf.load, models) if models else map(_reloaded, dummies()):
        warm(model, shop=True)
        _ask_rarer_questions(model)


def _reloaded(model: lightcf.Recommender) -> lightcf.Recommender:
    """A loaded model's arrays may differ in kind from those that were saved."""
    with TemporaryDirectory() as folder:
        model.save(path := Path(folder, "model"))
        return lightcf.load(path)


def _ask_rarer_questions(model: lightcf.Recommender) -> None:
    """Those that a server does not try as it starts."""
    users, items = (ids.text[:8].to_pylist() for ids in (model.data.users, model.data.items))
    kinds = {} if model.data.catalogue is None else model.data.catalogue.kinds
    caps = [name for name, kind in kinds.items() if kind == "category"]
    rules: list[dict[str, Any]] = [{}, {"only": items}, {"diversity": 0.5}, *({"max_per": {name: 1}} for name in caps)]
    for each in rules:
        for asked in (users, users[0], "somebody unknown"):
            model.recommend(asked, warn=False, **each)
        model.basket(items[:2], warn=False, **each)
