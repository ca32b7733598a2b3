"""Cells to ids, times and weights. Each column is taken batch by batch, and judged as a whole."""
