"""One module or package for each language, with all that is known of its tools."""
