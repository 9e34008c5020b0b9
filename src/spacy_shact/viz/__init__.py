"""SVG, HTML and terminal output."""
