"""Files, frames and matrices to `Events`."""
