"""The release gate: requirements on a run's metrics, and no regression from a baseline."""
