"""MFCC, plain or mapped to the modes of a decomposition."""
