"""The list of kept phrases."""

from msgspec.structs import replace

from livecomp.engine.commands.types import RecallPhrase, RenamePhrase
from tests.storage.test_kept_phrases import PHRASE


async def test_name_is_shown_as_text_and_a_choice_closes_every_dialog(start_app):
    phrase = PHRASE._replace(name="[bold]hook[red] & é")
    async with start_app() as driver:
        await driver.set_status(replace(driver.session.status, kept_phrases=(phrase,)))
        await driver.press_keys("ctrl+o")
        assert phrase.name in driver.text and "Am7/G" in driver.text
        await driver.press_keys("enter", "enter")
        assert not driver.is_dialog_open
        await driver.press_keys("ctrl+o", "enter")
        await driver.type_text("rename\r")
        await driver.type_text("verse\r")
        assert not driver.is_dialog_open
        assert driver.drain_commands() == [RecallPhrase(phrase), RenamePhrase(phrase.name, "verse")]
