"""Charts and HTML, made from plain data."""
