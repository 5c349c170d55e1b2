"""The real binary against real PostgreSQL, through the command line alone."""
