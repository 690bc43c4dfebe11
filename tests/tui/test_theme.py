import pytest
from rich.color import Color

from livecomp.tui.theme import BACKGROUND_COLORS, SURFACE_COLORS, TEXT_STYLES, get_styles

# The minimum contrast ratios of WCAG 2 level AA.
MIN_TEXT_CONTRAST, MIN_GRAPHICS_CONTRAST = 4.5, 3


def compute_luminance(color):
    """Return the relative luminance as WCAG 2 defines it."""
    channels = [channel / 255 for channel in color.get_truecolor()]
    red, green, blue = (
        channel / 12.92 if channel <= 0.04045 else ((channel + 0.055) / 1.055) ** 2.4
        for channel in channels
    )
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


def compute_contrast(foreground, background):
    darker, lighter = sorted(map(compute_luminance, (foreground, Color.parse(background))))
    return (lighter + 0.05) / (darker + 0.05)


@pytest.mark.parametrize("theme_name", ["dark", "light"])
def test_styles_meet_wcag_contrast(theme_name):
    styles = get_styles(theme_name, has_color=True)
    for name in TEXT_STYLES.keys() - {"faint"}:
        color = styles[name].color
        contrast = compute_contrast(color, BACKGROUND_COLORS[theme_name])
        if name.endswith("_muted"):  # used only for notes, and never on the surface color
            assert contrast >= MIN_GRAPHICS_CONTRAST, name
        else:
            assert contrast >= MIN_TEXT_CONTRAST, name
            assert compute_contrast(color, SURFACE_COLORS[theme_name]) >= MIN_TEXT_CONTRAST, name
