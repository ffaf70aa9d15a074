"""Keeping a workspace's alarms in step with every replay of main."""
