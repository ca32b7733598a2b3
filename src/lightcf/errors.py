"""The error for anything that the caller can put right."""


class LightcfError(ValueError):
    """A mistake in the input or the settings. The message names the cause and the remedy."""
