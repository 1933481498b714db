"""Rules that span several parts of the file. They run on validate and apply, never on a stored revision."""
