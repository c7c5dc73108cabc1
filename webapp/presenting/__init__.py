"""Turns what the views give into words, numbers, diagrams and spreadsheets."""
