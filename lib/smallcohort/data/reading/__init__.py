"""From the bytes of a file, as a school saved it, to a typed table."""
