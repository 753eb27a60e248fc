"""Threads, compilation and vector registers: what every computation runs on."""
