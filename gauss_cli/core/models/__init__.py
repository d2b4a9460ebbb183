"""What all models share: their protocols, the parts that compose them, and their stored forms."""
