"""Drives the real build/troupe for the tests."""
