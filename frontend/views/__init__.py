"""Pages. Each is thin, and calls the same services as the REST API.

A form checks only the shape of what was typed. What it means is for the services to judge.
"""
