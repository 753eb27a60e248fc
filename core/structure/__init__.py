"""STRUCTURE's model, sampled by Markov chains."""
