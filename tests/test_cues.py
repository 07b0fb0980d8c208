import pytest

from drkqg import cues


@pytest.mark.parametrize(
    ("cue", "fits", "does_not"),
    [
        (cues.asks_for_more, "Tell me more about Venus", "is there more water on Mars"),
        (cues.only_asks_for_more, "More, please.", "tell me more about Venus"),
        (cues.requests_a_subject, "Tell me about the Moon", "tell me about your day"),
        (cues.may_be_a_topic, "the Bay of Bengal", "good evening"),
        (cues.compares, "which is older, Rome or Athens", "was Rome built on six or seven hills"),
        (cues.asks_about_the_bots_life, "what did you eat today", "how do you eat a mango"),
    ],
)
def test_a_cue_tells_its_kind_from_a_near_miss(cue, fits, does_not):
    assert cue(fits)
    assert not cue(does_not)
