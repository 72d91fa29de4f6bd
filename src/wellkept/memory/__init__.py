"""What a user said and what is known about them: one file for each kind."""
