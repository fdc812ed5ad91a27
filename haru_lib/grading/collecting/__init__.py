"""From a roster and an LMS download to submitted/."""
