"""The scalogram CNN."""
