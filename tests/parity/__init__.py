"""Runs one set of cases through Python, Swift and C programs, and compares their bytes."""
