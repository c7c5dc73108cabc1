"""A trip of three flights and a hotel, undone if the customer cancels."""
