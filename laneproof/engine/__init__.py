"""From obligations to a verdict: the part that every front end shares."""
