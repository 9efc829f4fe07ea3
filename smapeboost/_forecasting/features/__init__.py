"""What the trees see of a row."""
