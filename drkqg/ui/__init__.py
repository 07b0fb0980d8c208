"""All of Gradio."""
