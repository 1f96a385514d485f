"""Steps, their memory, their encoding, and running them."""
