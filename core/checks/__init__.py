"""Checks of a sample: linked regions, relatives and missing calls."""
