"""Drawing from a density, and judging the draws."""
