"""Term lists, in whatever file or rows people have them."""
