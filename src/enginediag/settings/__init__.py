"""Every option and its default, as plain dataclasses that jobs import cheaply."""
