"""Chapter 7: summaries."""
