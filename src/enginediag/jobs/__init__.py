"""What each job does. A job is a function of its output path and keyword arguments."""
