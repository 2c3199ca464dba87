"""The networks that read a sequence."""
