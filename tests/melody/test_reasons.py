"""The reasons for a winner account for its whole lead over the other candidates."""

from math import log
from statistics import fmean

import pytest

from livecomp.config.melody import EvolutionSettings
from livecomp.melody.generator import PhraseGenerator
from livecomp.melody.request import PhraseRequest
from livecomp.timing.meter import COMMON_TIME, Meter
from tests.melody.builders import build_window, load_style


def explain_new_phrase(style, evaluator, meter=COMMON_TIME):
    settings = EvolutionSettings(population_size=8, evaluator=evaluator, sequence_model_fraction=0)
    generator = PhraseGenerator(style, settings, seed=1)
    phrase = generator.evolve_phrase(PhraseRequest(0, build_window(meter=meter)), 1)
    return phrase, generator.explain_phrase(0)


@pytest.mark.parametrize(
    ("evaluator", "meter", "expected_sources"),
    [
        ("boosted", COMMON_TIME, {"trees"}),
        ("boosted", Meter(6, 8), {"trees"}),
        ("tree", COMMON_TIME, {"tree"}),
        ("net", COMMON_TIME, {"net"}),
        ("none", COMMON_TIME, set()),
    ],
)
def test_advantages_sum_to_the_lead_in_cost(evaluator, meter, expected_sources):
    phrase, reasons = explain_new_phrase(load_style(), evaluator, meter)
    winner_cost, *rival_costs = (-log(candidate.fitness) for candidate in phrase.candidates)
    expected_lead = fmean(rival_costs) - winner_cost
    assert sum(reason.advantage for reason in reasons) == pytest.approx(expected_lead, abs=1e-4)
    assert {reason.source for reason in reasons} - {"target", "rule"} == expected_sources
    assert phrase.reasons == tuple(map(str, reasons[:5]))


def test_style_without_boosted_trees_uses_its_single_tree():
    style = load_style()
    assert explain_new_phrase(style._replace(discriminator=None), "boosted") == (
        explain_new_phrase(style, "tree")
    )
