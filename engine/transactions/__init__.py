"""What one transaction offers: a `Reader` loads cases, and a `Batch` also changes them."""
