"""The scheduler, path conditions and the loop policy that every executor shares."""
