"""Takes, their windows and their speed."""
