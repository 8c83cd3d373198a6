"""Segments of a table: fitting, describing and keeping them.

fit      rolling (for --per), then inputs, clustering and settling, then description, which gathers
         the profile, names, rules and examples into findings
assign   places rows by a model; their census gives the drift and the changes
refresh  refits from a model's points, and finds the moves
sql      does what assign does, in one SELECT
"""
