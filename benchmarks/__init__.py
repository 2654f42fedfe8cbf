"""Speed and accuracy beside the targets. Run `python -m benchmarks DATA`."""
