"""Scores a model against labelled dialogues."""
