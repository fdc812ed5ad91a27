"""Which submissions share rare code or wording. It only reads: no score or status depends on it."""
