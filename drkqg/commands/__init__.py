"""One module for each command. They import torch and Gradio only inside their functions."""
