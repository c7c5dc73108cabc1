"""JUEL, the expression language of Camunda 7, over JSON values."""
