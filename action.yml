name: Backlore
description: Backfill a folder of AI coding transcripts into a store that is kept between runs, and report on it

inputs:
  transcripts:
    description: A folder of transcripts, or an fsspec URL such as s3://bucket/transcripts
    required: true
  space:
    description: The space to put them in
    default: default
  threshold:
    description: Keep sessions that score this or more, from 0 to 10
    default: ""
  user:
    description: Who ran the sessions, or a path pattern such as transcripts/{}/
    default: ""
  strict:
    description: Fail when any file cannot be read
    default: "false"
  labels:
    description: A JSONL or CSV file of labels; adds the tuning report
    default: ""
  include-text:
    description: Let titles and other transcript text into the job summary and the reports
    default: "false"
  push:
    description: Push the space to Trix
    default: "false"
  trix-api-key:
    description: The key for the push, which no other step gets
    default: ""
  shared:
    description: Let the Trix account's other keys see the pushed copies
    default: "false"
  name:
    description: Names the cached store and the uploaded reports
    default: backlore

outputs:
  summary:
    description: The backfill's counts, as JSON
    value: ${{ steps.backfill.outputs.summary }}
  home:
    description: The store's folder
    value: ${{ steps.backfill.outputs.home }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v7
      env:
        TRIX_API_KEY: "" # here and below, in case the caller has it in the environment
      with:
        python-version: "3.11"
        update-environment: false

    - id: install
      name: Install Backlore
      shell: bash
      env:
        TRIX_API_KEY: ""
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/backlore-venv"
        "$RUNNER_TEMP/backlore-venv/bin/pip" install --quiet "${GITHUB_ACTION_PATH}[remote]"
        mkdir -p "$RUNNER_TEMP/backlore-bin"
        ln -sf "$RUNNER_TEMP/backlore-venv/bin/backlore" "$RUNNER_TEMP/backlore-bin/"
        echo "$RUNNER_TEMP/backlore-bin" >> "$GITHUB_PATH"

    # A cache entry cannot be changed, so each run saves a new one and the next restores the newest.
    # It is saved at the end of the job, so it holds what the caller's later steps change.
    - uses: actions/cache@v6
      env:
        TRIX_API_KEY: ""
      with:
        path: ${{ runner.temp }}/${{ inputs.name }}-store
        key: ${{ inputs.name }}-store-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: ${{ inputs.name }}-store-

    - id: backfill
      name: Backfill
      shell: bash
      env:
        BACKLORE_HOME: ${{ runner.temp }}/${{ inputs.name }}-store
        TRIX_API_KEY: ""
        TRANSCRIPTS: ${{ inputs.transcripts }}
        SPACE: ${{ inputs.space }}
        THRESHOLD: ${{ inputs.threshold }}
        WHO: ${{ inputs.user }}
        STRICT: ${{ inputs.strict == 'true' }}
      run: |
        echo "home=$BACKLORE_HOME" >> "$GITHUB_OUTPUT"
        options=("--space=$SPACE" ${THRESHOLD:+"--threshold=$THRESHOLD"} ${WHO:+"--user=$WHO"})
        if [ "$STRICT" = true ]; then options+=(--strict); fi
        summary=$(backlore backfill "${options[@]}" -- "${TRANSCRIPTS:?the transcripts input is empty}")
        echo "summary=$summary" >> "$GITHUB_OUTPUT"
        jq -r '"## Backfill\n\n| | |\n|---|--:|", (to_entries[] | select(.value | numbers) | "| \(.key) | \(.value) |"), ""' \
          <<< "$summary" >> "$GITHUB_STEP_SUMMARY"

    - name: Report
      shell: bash
      env:
        BACKLORE_HOME: ${{ steps.backfill.outputs.home }}
        TRIX_API_KEY: ""
        REPORTS: ${{ runner.temp }}/${{ inputs.name }}-reports
        SPACE: ${{ inputs.space }}
        LABELS: ${{ inputs.labels }}
        INCLUDE_TEXT: ${{ inputs.include-text == 'true' }}
      run: |
        options=("--space=$SPACE" "--out=$REPORTS")
        if [ "$INCLUDE_TEXT" != true ]; then options+=(--no-text); fi
        backlore report "${options[@]}" > /dev/null
        if [ -n "$LABELS" ]; then backlore tune "--labels=$LABELS" "${options[@]}" > /dev/null; fi
        for page in "$REPORTS"/*.md; do cat "$page"; echo; done >> "$GITHUB_STEP_SUMMARY"

    - uses: actions/upload-artifact@v7
      env:
        TRIX_API_KEY: ""
      with:
        name: ${{ inputs.name }}-reports
        path: ${{ runner.temp }}/${{ inputs.name }}-reports
        overwrite: true

    - name: Push
      if: inputs.push == 'true'
      shell: bash
      env:
        BACKLORE_HOME: ${{ steps.backfill.outputs.home }}
        SPACE: ${{ inputs.space }}
        KEY: ${{ inputs.trix-api-key }}
        SHARED: ${{ inputs.shared == 'true' }}
      run: |
        options=("--space=$SPACE")
        if [ "$SHARED" = true ]; then options+=(--shared); fi
        summary=$(TRIX_API_KEY="${KEY:-$TRIX_API_KEY}" backlore push "${options[@]}")
        jq -r '"## Push\n\n| | |\n|---|--:|", (to_entries[] | select(.value | numbers) | "| \(.key) | \(.value) |"), ""' \
          <<< "$summary" >> "$GITHUB_STEP_SUMMARY"

    # A job that fails saves no cache at its end, and the work up to the failure would be lost.
    - if: failure() && steps.backfill.outputs.home != ''
      uses: actions/cache/save@v6
      env:
        TRIX_API_KEY: ""
      with:
        path: ${{ runner.temp }}/${{ inputs.name }}-store
        key: ${{ inputs.name }}-store-${{ github.run_id }}-${{ github.run_attempt }}
