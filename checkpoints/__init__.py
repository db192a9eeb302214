"""The shipped agents, one safetensors file each, laid out as their recipes are in configs/."""
