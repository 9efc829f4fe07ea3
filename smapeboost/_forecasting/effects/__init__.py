"""What the calendar and the known columns do to each row."""
