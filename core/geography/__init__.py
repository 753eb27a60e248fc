"""Analyses of the sampling sites and the user's groups: barriers against isolation by distance, and diversity.

    pairs.py        the genetic and geographic distances of pairs of individuals
    boundary.py     pairs across the boundary between two clusters, against pairs as far apart on one side of it
    breaks.py       the verdict on each step of the ladder: a break, isolation by distance, or unknown
    groups.py       the groups' heterozygosity, allelic richness and F_ST
    individuals.py  each individual's missing calls and heterozygosity

docs/geography.md describes the method.
"""
