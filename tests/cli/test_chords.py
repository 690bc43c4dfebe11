import json

from tests.cli.builders import write_chord_file


def parse_records(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_chords_of_midi_file_are_listed_at_their_recognition_time(run_cli):
    source = write_chord_file("in.mid", "C Am7/G F", delay_ticks=24)
    records = parse_records(run_cli("chords", source, "--json"))
    last_by_bar = {int(record["beat"] // 4): record for record in records}
    assert [record["symbol"] for record in last_by_bar.values()] == ["C", "Am7/G", "F"]
    assert (last_by_bar[1]["root"], last_by_bar[1]["pitch_classes"]) == (9, [9, 0, 4, 7])
    assert all(0.05 < record["beat"] % 4 < 0.2 for record in records)


def test_chords_of_chart_are_listed_once_per_change(run_cli):
    assert parse_records(run_cli("chords", "Bb | % | N.C.", "--json")) == [
        {"beat": 0, "symbol": "Bb", "root": 10, "pitch_classes": [10, 2, 5]},
        {"beat": 8, "symbol": "N.C.", "root": None, "pitch_classes": []},
    ]
