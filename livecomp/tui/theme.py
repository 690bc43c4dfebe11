"""The color themes, and the named text styles that panels use.

No information is conveyed by color alone. A style name with a leading `!` is in reverse video.
"""

from dataclasses import replace
from functools import cache
from typing import NamedTuple

from rich.style import Style
from textual.theme import BUILTIN_THEMES, Theme


class StyleVariants(NamedTuple):
    """A Rich style definition for each theme, and one for a terminal without color."""

    dark: str
    light: str
    terminal: str
    monochrome: str


TEXT_STYLES = {
    "text": StyleVariants("#d5d9e2", "#262b35", "none", "none"),
    "strong": StyleVariants("bold #ffffff", "bold #000000", "bold", "bold"),
    "dim": StyleVariants("#8f98aa", "#5a6272", "dim", "dim"),
    "faint": StyleVariants("#363d4d", "#cfd0cc", "dim", "dim"),
    "highlight": StyleVariants("bold #f2c46d", "bold #875600", "bold yellow", "bold"),
    "primary": StyleVariants("#62c8f5", "#0a67b1", "bright_cyan", "none"),
    "primary_muted": StyleVariants("#3b7c9c", "#5893c2", "cyan", "dim"),
    "accent": StyleVariants("#ff9d5c", "#ad4200", "bright_yellow", "none"),
    "accent_muted": StyleVariants("#a2663f", "#cc7d49", "yellow", "dim"),
    "performer": StyleVariants("#b79cf0", "#7346c4", "magenta", "none"),
    "success": StyleVariants("#7fd99a", "#17733a", "green", "bold"),
    "error": StyleVariants("bold #ff8585", "bold #b81f2e", "bold red", "bold"),
}
BACKGROUND_COLORS = {"dark": "#12151c", "light": "#faf9f5"}
# Behind the top and bottom bars. More saturated colors would not stay gray with 256 colors.
SURFACE_COLORS = {"dark": "#25282f", "light": "#e9e8e4"}

THEMES = {
    "dark": Theme(
        "dark",
        primary=TEXT_STYLES["primary"].dark,
        accent=TEXT_STYLES["accent"].dark,
        foreground=TEXT_STYLES["text"].dark,
        background=BACKGROUND_COLORS["dark"],
        surface=SURFACE_COLORS["dark"],
        error="#ff8585",
    ),
    "light": Theme(
        "light",
        primary=TEXT_STYLES["primary"].light,
        accent=TEXT_STYLES["accent"].light,
        foreground=TEXT_STYLES["text"].light,
        background=BACKGROUND_COLORS["light"],
        surface=SURFACE_COLORS["light"],
        error="#b81f2e",
        dark=False,
    ),
    "terminal": replace(BUILTIN_THEMES["ansi-dark"], primary="ansi_bright_cyan"),
}


@cache
def get_styles(theme_name: str, has_color: bool, is_on_surface: bool = False) -> dict[str, Style]:
    """Return each style in `TEXT_STYLES`, and its reverse, with the theme's background color."""
    variant = theme_name if has_color else "monochrome"
    colors = SURFACE_COLORS if is_on_surface else BACKGROUND_COLORS
    background = Style(bgcolor=colors.get(variant, "default"))
    styles = {
        name: background + Style.parse(getattr(variants, variant))
        for name, variants in TEXT_STYLES.items()
    }
    return styles | {f"!{name}": style + Style(reverse=True) for name, style in styles.items()}
