"""Segments of a table: their fit, profile and model file."""
