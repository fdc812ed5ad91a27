"""Chapter 6: saving conversations."""
