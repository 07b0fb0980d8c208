"""Turns dialogue files into adapters."""
