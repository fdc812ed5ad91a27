"""One folder for each chapter, with all of its code. A chapter may import an earlier one; nothing else imports any."""
