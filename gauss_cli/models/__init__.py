"""What all models share: their protocols, ways to compose them, the registry and stored forms."""
