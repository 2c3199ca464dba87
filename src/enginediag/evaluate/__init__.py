"""Splits, scores and studies."""
