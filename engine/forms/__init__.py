"""Forms: their fields, and whether values fit them."""
