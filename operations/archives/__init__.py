"""Backups of an install and exports of a workspace: one file format, read by every later release."""
