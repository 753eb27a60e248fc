"""Genotypes, with what is known of their individuals and loci."""
