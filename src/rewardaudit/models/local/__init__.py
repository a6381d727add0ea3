"""Models that run on the local engine. Importing the modules here imports torch."""
