"""What every package needs, each done once: the course folder, reading and writing files, settings."""
