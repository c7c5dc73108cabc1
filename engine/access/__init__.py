"""Who there is, how they prove it, and what each may do and see."""
