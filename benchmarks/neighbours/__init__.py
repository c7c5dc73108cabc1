"""What one large or faulty case costs, and what the cases beside it notice of it."""
