"""A loan application, whose rules are in DMN. It needs no service."""
