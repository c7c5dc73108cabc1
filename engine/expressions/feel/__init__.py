"""FEEL, the language of decisions, which forms and models use too."""
