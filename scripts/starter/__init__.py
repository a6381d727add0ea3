"""Generates the built-in `starter` suite; see docs/starter.md."""
