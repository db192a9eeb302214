"""A game's picture as pixels: in an array, or in a window. This needs the `render` extra."""

import io
import time
from importlib import resources

import numpy as np

from cabriola.envs.checks import one_of, require_extra
from cabriola.envs.game import Game
from cabriola.envs.jit import Array
from cabriola.envs.state import State

RENDER_FPS = 2

_RASTER_MODULES = ("resvg_py", "PIL", "font_roboto")


def to_rgb(state: State, player: int | None = None) -> Array:
    """What the seat `player` sees, or by default the full table, as a uint8 array (height, width, 3).

    The size stays the same all game.
    """
    return rasterise(state.to_svg(player))


def rasterise(picture: str) -> Array:
    """An SVG document as a uint8 array (height, width, 3)."""
    require_extra("render", *_RASTER_MODULES)
    import resvg_py
    from PIL import Image

    png = resvg_py.svg_to_bytes(svg_string=picture, skip_system_fonts=True, font_files=_font_files())
    return np.array(Image.open(io.BytesIO(png)).convert("RGB"))


def render_modes(game: Game) -> list[str]:
    """The values of `render_mode` that the game supports."""
    return ["ansi"] if game.picture is None else ["ansi", "rgb_array", "human"]


class Renderer:
    """Shows a game's states in the way that an environment's `render_mode` asks for."""

    def __init__(self, game: Game, mode: str | None) -> None:
        self.mode = one_of("render_mode", mode, (None, "ansi", "rgb_array", "human"))
        if mode in ("rgb_array", "human"):
            game.require_picture()
            require_extra("render", *_RASTER_MODULES)
        if mode == "human":
            require_extra("render", "pygame")
        self._shown_at: float | None = None

    def render(self, state: State, player: int | None = None) -> str | Array | None:
        """Return what the seat `player` sees as text or as pixels, or show it in a window, by the mode.

        By default it is the whole table, hidden cards included.
        """
        if self.mode == "ansi":
            return str(state) if player is None else state.observation_string(player)
        if self.mode == "rgb_array":
            return to_rgb(state, player)
        if self.mode == "human":
            self._show(to_rgb(state, player), state.game.title)
        return None

    def close(self) -> None:
        """Close the window, if one is open."""
        if self._shown_at is not None:
            import pygame

            pygame.display.quit()
            self._shown_at = None

    def _show(self, pixels: Array, title: str) -> None:
        import pygame

        pygame.display.init()
        frame, window = pygame.surfarray.make_surface(pixels.swapaxes(0, 1)), pygame.display.get_surface()
        if window is None or window.get_size() != frame.get_size():
            window = pygame.display.set_mode(frame.get_size())
        if self._shown_at is not None and pygame.display.get_driver() not in ("dummy", "offscreen"):
            time.sleep(max(0, self._shown_at + 1 / RENDER_FPS - time.monotonic()))
        pygame.display.set_caption(title)
        window.blit(frame, (0, 0))
        pygame.event.pump()
        pygame.display.flip()
        self._shown_at = time.monotonic()


def _font_files() -> list[str]:
    """The font comes with the extra, so that frames look the same on every machine, even one with none."""
    folder = resources.files("font_roboto") / "files"
    return [str(folder / f"Roboto-{weight}.ttf") for weight in ("Regular", "Bold")]
