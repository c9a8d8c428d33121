"""`kess serve`: the site, with the controls added."""
