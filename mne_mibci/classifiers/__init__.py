"""Classifiers that need no torch."""
