"""What is done with deployed versions: compare, make current, retire, and migrate cases."""
