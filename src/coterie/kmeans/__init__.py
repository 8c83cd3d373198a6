"""k-means: seeding, Lloyd's loop and the search for a good optimum."""
