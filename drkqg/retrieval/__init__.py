"""From a query to passages: a module for each source, and one reranker for them all. Nothing here imports torch."""
