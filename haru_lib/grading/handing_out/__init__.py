"""What goes out to students and when, by bundle and by exchange alike."""
