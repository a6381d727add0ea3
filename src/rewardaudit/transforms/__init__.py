"""Edits that should leave the better response the better one."""
