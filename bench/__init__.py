"""Benchmarks of the code that ships. `make bench` runs them all."""
