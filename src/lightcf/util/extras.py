"""What to install when a library is missing."""

import re


def install_advice(error: ModuleNotFoundError) -> str | None:
    """Return the remedy, if the missing module is one of lightcf's dependencies, as in the small install."""
    from importlib.metadata import requires  # slow to import

    name = (error.name or "").partition(".")[0].replace("_", "-")
    if name not in (re.split(r"[^\w-]", each)[0] for each in requires("lightcf") or () if "extra ==" not in each):
        return None
    return f"This needs {name}, which the small install leaves out. In the lightcf checkout, run: pip install ."
