"""From uploaded files to versions that cases run on."""
