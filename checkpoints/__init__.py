"""The shipped agents, one safetensors file each."""
