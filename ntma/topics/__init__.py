"""What makes, names and counts topics."""
