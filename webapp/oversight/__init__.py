"""What leads watch and do across cases, for the pages and the API alike."""
