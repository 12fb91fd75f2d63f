"""Measurements of speed, size and quality. Run each as `python -m benchmarks.<name>`."""
