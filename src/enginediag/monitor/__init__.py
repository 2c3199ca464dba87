"""Verdicts for a test stand: in bulk, from a watched folder and from a stream."""
