"""Silhouettes of sketches and cuts, their descriptors and how they are matched."""
