"""Which jobs a project needs, and what each one does."""
