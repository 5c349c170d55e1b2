"""`./dev install-test`."""
