"""What cargo starts in place of a test binary and of rustdoc."""
