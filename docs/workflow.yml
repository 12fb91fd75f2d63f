# Copy to .github/workflows/backlore.yml. It expects Backlore at tools/backlore, as a submodule or a copy.
name: Backlore

on:
  push:
    branches: [main]
    paths: ["transcripts/**"]
  schedule:
    - cron: "17 4 * * *" # also keeps the cache, which GitHub drops after a week without use
  workflow_dispatch:

permissions:
  contents: read

# One run at a time, so that each starts from the store that the last one saved.
concurrency:
  group: backlore
  cancel-in-progress: false

jobs:
  backfill:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          submodules: true
      - uses: ./tools/backlore
        with:
          transcripts: transcripts
          space: team
          user: transcripts/{}/
          push: false
          trix-api-key: ${{ secrets.TRIX_API_KEY }}
