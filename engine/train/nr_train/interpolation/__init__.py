"""Trains the network that refines the built-in interpolation."""
