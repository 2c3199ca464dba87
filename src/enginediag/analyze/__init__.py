"""What one recording shows of a machine's speed, orders and cycle, with no training."""
