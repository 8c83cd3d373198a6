"""Whether one model for each segment of a table predicts a column better than one for all."""
