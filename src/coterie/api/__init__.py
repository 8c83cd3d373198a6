"""The functions and results that users hold."""
