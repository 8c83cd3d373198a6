"""Compilation, SIMD, threads and distances. Nothing here knows of clusters."""
