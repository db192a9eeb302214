"""Pictures of positions: as SVG, as arrays, and in a window."""

from cabriola.envs.drawing.renderer import Renderer, to_rgb  # noqa: F401 - pickles name the first here

__all__ = ["to_rgb"]
