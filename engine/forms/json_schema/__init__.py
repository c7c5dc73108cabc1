"""Forms that are written as a JSON Schema with a UI schema, as for react-jsonschema-form."""
