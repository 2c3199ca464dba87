"""Scalograms, plain or of windows that a decomposition has denoised."""
