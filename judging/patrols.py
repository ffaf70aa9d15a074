"""Replays of unchanged main, which tell a changed model or world from a changed skill."""
