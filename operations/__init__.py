"""What spans every app."""
