"""A space's passages in memory, as snapshots that never change."""
