"""A feature and its classifier: fitting, fusion and storage."""
