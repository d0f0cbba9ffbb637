"""Honest scores, channel curves and stability."""
