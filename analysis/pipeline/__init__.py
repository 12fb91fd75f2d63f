"""Plan, analyse, commit: the steps that every way in shares."""
