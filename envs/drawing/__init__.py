"""Pictures of positions: as SVG, as arrays, and in a window."""

from cabriola.envs.drawing.renderer import to_rgb

__all__ = ["to_rgb"]
