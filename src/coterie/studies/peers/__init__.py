"""Peer groups: judging each row against the rows that are like it."""
