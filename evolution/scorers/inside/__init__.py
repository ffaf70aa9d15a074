"""What runs in the sandbox. It imports nothing from the rest of Pawl."""
