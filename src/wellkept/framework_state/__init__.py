"""What agent frameworks keep, in our own terms. None of it imports one."""
