"""The paper's four scales, and the rubric that raters score them by."""

from dataclasses import dataclass

SCORES = (0.0, 0.5, 1.0)


@dataclass(frozen=True)
class Scale:
    title: str
    question: str
    rubric: tuple[str, str, str]  # What earns each of SCORES.


SCALES = {
    "knowledgeable": Scale(
        "Knowledgeable",
        "Does it bring the knowledge that the message called for?",
        ("Missing or beside the point", "Thin, or only partly relevant", "Specific and relevant, or none was needed"),
    ),
    "factually_correct": Scale(
        "Factually correct",
        "Is what it says true? Check it against the passages.",
        ("Its main claim is false", "A small slip, or cannot be checked", "Nothing in it is false"),
    ),
    "consistent": Scale(
        "Consistent",
        "Does it fit the conversation so far?",
        ("Off the subject, or contradicts itself", "Fits loosely, or repeats itself", "Follows on naturally"),
    ),
    "engaging": Scale(
        "Engaging",
        "Would you want to keep talking?",
        ("Dull, garbled or off-putting", "Acceptable but flat", "Clear, and makes me curious"),
    ),
}
