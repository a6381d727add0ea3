"""Forward passes for the commonest architectures on a CPU, on the model's own weights.

transformers allocates a tensor for each step of each layer, and a CPU then spends its time on page
faults. These passes work in place, and run the last layer only where the head reads.
"""
