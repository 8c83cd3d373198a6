"""A model as one SELECT, so that a database can give rows their segments."""
