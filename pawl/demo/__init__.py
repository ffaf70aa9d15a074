"""The demo: small agents to try Pawl on, and the simulated model that plays them."""
