"""What a design is told to its user as: text, JSON, a graph, a page."""
