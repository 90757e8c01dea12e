"""One module a command, and the pieces that they share."""
