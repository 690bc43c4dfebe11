"""Builds iReal Pro links, as the app exports them, for tests and benchmarks."""

from urllib.parse import quote


def build_ireal_link(music_by_title: dict[str, str], key: str = "C", bpm: int = 0) -> str:
    """Return a link to one song, or to a playlist."""
    songs = [
        f"{title}=Writer Ann==Medium Swing={key}==1r34LbKcu7{_scramble_music(music)}=={bpm}=0"
        for title, music in music_by_title.items()
    ]
    return "irealb://" + quote("===".join([*songs, "Set"] if len(songs) > 1 else songs), safe="=")


def _scramble_music(music: str) -> str:
    remainder = music.replace("   ", "XyQ").replace(" |", "LZ")
    scrambled = ""
    while len(remainder) > 51:
        block, remainder = list(remainder[:50]), remainder[50:]
        for index in [*range(5), *range(10, 24)]:
            block[index], block[49 - index] = block[49 - index], block[index]
        scrambled += "".join(block)
    return scrambled + remainder
