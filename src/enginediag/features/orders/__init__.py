"""What a machine does in each cycle, at whatever speed."""
