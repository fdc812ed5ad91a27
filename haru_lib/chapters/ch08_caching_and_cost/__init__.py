"""Chapter 8: caching and cost."""
