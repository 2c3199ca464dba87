"""Classifiers, the novelty detector and the stored model."""
