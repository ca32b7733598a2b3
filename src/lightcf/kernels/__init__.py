"""Numba kernels: arrays in, arrays out. Nothing here knows about models or PyTorch."""
