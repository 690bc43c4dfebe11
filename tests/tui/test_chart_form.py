"""The playlist picker and the form panel, connected to a real engine."""

from harness.ireal_links import build_ireal_link
from tests.tui.virtual_session import VirtualSession

MUSIC = "{*AT44Gb^7   |Eb-7 Ab7 |Db7   | x  }[*BB^7   |T24Bb-7 |T44Ab-7 Db7 |Gb6   Z"


async def test_pasted_playlist_opens_a_picker_and_the_song_is_shown_as_a_form(start_app):
    music_by_title = {f"Tune {number}": MUSIC for number in range(150)}
    music_by_title |= {"[b]Odd[/b] \x1b[2J": MUSIC, "Damaged": "C<D.S.>   Z"}
    session = VirtualSession()
    async with start_app(session=session) as driver:
        await driver.press_keys("c")
        await driver.paste_text(build_ireal_link(music_by_title, key="Gb"))
        await driver.press_keys("enter")
        assert "152 songs" in driver.text
        await driver.type_text("damaged\r")
        assert "no bar before it has a segno" in driver.text
        await driver.press_keys("enter", "ctrl+u")
        await driver.type_text("odd\r")
        assert not driver.is_dialog_open
        assert "[b]Odd[/b] [2J  in Gb, 12 bars" in driver.text
        await driver.press_keys("space")
        session.run_for(18.5)
        await driver.redraw_screen()
        assert "bar 10 of 12" in driver.text
        _, row = driver.find_text("2/4 Bbm7")
        assert driver.rows[row].startswith("B │ Bmaj7")
        reversed_texts = [each.text.strip() for each in driver.strips[row] if each.style.reverse]
        assert reversed_texts == ["2/4 Bbm7"]


async def test_entering_the_offered_text_again_keeps_the_song(start_app):
    session = VirtualSession()
    async with start_app(session=session) as driver:
        await driver.press_keys("c")
        await driver.paste_text("Title: Limp\nKey: F\n[Verse]\nF\tBb\nSome words here\n[Tag] 3/4 C")
        await driver.press_keys("enter", "c", "enter")
        first_chart, second_chart = (command.chart for command in session.commands)
        assert second_chart == first_chart._replace(notices=())
        assert first_chart.text == "4/4 F | Bb | 3/4 C"


async def test_key_label_has_the_spelling_of_the_chart(start_app):
    session = VirtualSession()
    async with start_app(session=session) as driver:
        await driver.type_text("cGb | Ebm | Abm7 Db7 | Gb\r ")
        session.run_for(3)
        await driver.redraw_screen()
        assert "Gb major" in driver.text
        assert "F# major" not in driver.text
