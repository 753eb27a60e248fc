"""Scenarios, and the genotypes that are drawn from them."""
