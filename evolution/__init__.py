"""Evolving skills: task sets, scorers, strategies, acceptance, the skill lifecycle, co-evolution and receipts."""
