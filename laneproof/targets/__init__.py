"""What a target is, and one folder for each."""
