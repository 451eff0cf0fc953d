"""From files to a checked table."""
