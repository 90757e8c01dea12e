"""One module a file format. Nothing here knows any statistics."""
