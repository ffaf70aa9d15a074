"""Django's SQLite backend, for a process in which dozens of threads write."""
