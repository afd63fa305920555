"""The one table engine: lists the inputs that pass some rules, and proves that none is missing."""
