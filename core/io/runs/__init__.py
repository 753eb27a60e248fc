"""Readers of finished runs, one module per format."""
