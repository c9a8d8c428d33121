"""Every file format, and git. The only room that writes the record."""
