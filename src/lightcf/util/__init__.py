"""Plumbing that every layer may use: files, archives, settings, plugins and the machine."""
