"""Decisions that rest on clusters: peer rankings, sites, and a model for each segment."""
