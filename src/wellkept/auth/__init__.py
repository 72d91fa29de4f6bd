"""Who is calling the service, and what they may reach."""
