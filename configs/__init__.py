"""The shipped training recipes, one YAML file each."""
