"""Reads corpus files, for training and for packing. `documents.py` is the way in."""
