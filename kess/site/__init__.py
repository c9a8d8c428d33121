"""Record in, static pages out."""
