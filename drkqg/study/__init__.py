"""Ratings, studies and shared links: how they are stored, assigned and reported. Nothing here needs torch or Gradio."""
