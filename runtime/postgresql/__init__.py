"""The PostgreSQL backend, for many threads that mostly wait."""
