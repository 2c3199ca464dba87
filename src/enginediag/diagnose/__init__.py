"""Verdicts on new recordings."""
