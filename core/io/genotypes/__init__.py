"""Readers of genotypes, one module per format."""
