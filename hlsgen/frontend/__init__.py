"""Front ends, and the structurer that they share."""
