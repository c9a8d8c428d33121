"""What readers are shown, derived from the files and never stored among them."""
