"""Follows a shell script without running any of it. `model.py` describes the interface."""
