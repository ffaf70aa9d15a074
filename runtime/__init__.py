"""Jobs and events, model providers, the call ledger and the sandbox."""
