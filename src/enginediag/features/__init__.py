"""Turning windows into what classifiers take."""
