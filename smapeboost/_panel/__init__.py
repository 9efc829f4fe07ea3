"""From a user's long frame to checked series, and back."""
