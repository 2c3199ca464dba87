"""Splitting windows into modes."""
