"""Runs IR with poison and undef, and states when one run refines another."""
