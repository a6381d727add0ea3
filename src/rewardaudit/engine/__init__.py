"""Local transformers: checkpoints, templates, the prefix tree and heads."""
