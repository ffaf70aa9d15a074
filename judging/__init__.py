"""Level 0, the statistical gate, verdicts and what becomes of an edit."""
