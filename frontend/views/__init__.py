"""Pages. Each is thin, and calls the same services as the REST API."""
