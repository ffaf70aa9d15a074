"""Pages, templates, static files and WebSocket consumers."""
