"""Every file format of a record, and the folder that holds them."""
