"""Tuning, fair comparison, statistics and the report."""

from importlib.util import find_spec

from lightcf.errors import LightcfError

if not all(map(find_spec, ("optuna", "matplotlib", "jinja2"))):
    raise LightcfError(
        'Studies need Optuna, Matplotlib and Jinja. In the lightcf checkout, run: pip install ".[study]"'
    )

from lightcf.study.results import Results
from lightcf.study.verbs import compare, estimate, tune

__all__ = ["Results", "compare", "estimate", "tune"]
