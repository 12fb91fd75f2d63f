"""The parts that a session's score is the sum of, in words for a report."""

MEANINGS = {
    "root_causes": "A fault's cause is named or explained",
    "decisions": "A choice is given with its reason, or consequences are weighed",
    "traps": "A caveat, a silent failure or a workaround",
    "failed_approaches": "Something was tried and did not help",
    "rules_and_corrections": "The person set a rule, corrected the assistant or gave an opinion",
    "explanation": "Sentences that reason, with words such as because, but and when",
    "routine": "A penalty for narration, and for talk of buttons, renames and lint",
    "focus": "A short session that holds a lesson",
    "length": "How many different things were said",
}
