"""Reading, preparing and writing tables."""
