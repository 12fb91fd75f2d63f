"""Commands that run flows. Each imports Prefect when it runs."""
