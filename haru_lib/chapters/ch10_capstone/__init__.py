"""Chapter 10: the capstone."""
