"""Stands in for an Oracle server, which the tests do not have."""
