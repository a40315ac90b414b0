"""What belljar's hooks for pytest and for unittest have in common."""
