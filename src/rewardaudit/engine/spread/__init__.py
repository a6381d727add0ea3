"""Scoring in other processes: one for each of this machine's GPUs, or Ray's actors."""
