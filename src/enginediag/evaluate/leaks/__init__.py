"""Finds what would let a model score well on labels that mean nothing."""
