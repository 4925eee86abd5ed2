"""Measure the families of the installed transformers, for posenc/configs/families.json."""
