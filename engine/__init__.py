"""The process engine: models in, commands applied, cases saved."""
