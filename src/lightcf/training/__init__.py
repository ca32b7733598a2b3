"""Samplers, the optimiser, the one training loop and its checkpoints."""
