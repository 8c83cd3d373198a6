"""K-means with a least and a greatest number of rows in each cluster."""
