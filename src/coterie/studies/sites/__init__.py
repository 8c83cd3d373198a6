"""Where to put k outlets among weighted points, on the globe or on a plane."""
