"""The sessions and store entries of agent frameworks. Nothing here imports a framework."""
