"""Front doors for agent frameworks. No other package imports one."""
