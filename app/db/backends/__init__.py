"""SQLite and PostgreSQL, each as a `Database`."""
