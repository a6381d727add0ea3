"""Talking to language models and their servers."""
