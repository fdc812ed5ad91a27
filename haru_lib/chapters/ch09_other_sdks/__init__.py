"""Chapter 9: other SDKs."""
