"""Adapters for PyTorch, Triton and JAX. Each is imported only after its framework."""
