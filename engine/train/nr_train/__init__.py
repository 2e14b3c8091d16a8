"""The network in PyTorch, and the recipe that trains it. See docs/training.md."""
