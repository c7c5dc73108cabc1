"""A water-damage claim, from its report to the payment."""
