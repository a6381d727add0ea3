"""The runner and the saved record."""
