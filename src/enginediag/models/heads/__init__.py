"""Classifiers of flat features, or of the embedding of a CNN."""
