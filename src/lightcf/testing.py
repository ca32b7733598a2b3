"""Tests that any model, loss, sampler or metric should pass."""
