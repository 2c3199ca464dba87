"""The checks that tell how close a recording lies to the training takes of a state."""
