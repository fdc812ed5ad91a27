"""Fill scores into a copy of a file that Canvas or Moodle wrote, so that it can be uploaded there."""
