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
    description: Push the space to Trix; needs TRIX_API_KEY in the step's environment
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
      uses: actions/setup-python@v5
      with:
        python-version: "3.11"
        update-environment: false

    - id: install
      name: Install Backlore
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/backlore-venv"
        "$RUNNER_TEMP/backlore-venv/bin/pip" install --quiet "${GITHUB_ACTION_PATH}[remote]"
        mkdir -p "$RUNNER_TEMP/backlore-bin"
        ln -sf "$RUNNER_TEMP/backlore-venv/bin/backlore" "$RUNNER_TEMP/backlore-bin/"
        echo "$RUNNER_TEMP/backlore-bin" >> "$GITHUB_PATH"

    # A cache entry cannot be changed, so each run saves a new one and the next restores the newest.
    - id: restore
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/${{ inputs.name }}-store
        key: ${{ inputs.name }}-store-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: ${{ inputs.name }}-store-

    - id: backfill
      name: Backfill
      shell: bash
      env:
        BACKLORE_HOME: ${{ runner.temp }}/${{ inputs.name }}-store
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

    - uses: actions/upload-artifact@v4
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
      run: |
        summary=$(backlore push "--space=$SPACE")
        jq -r '"## Push\n\n| | |\n|---|--:|", (to_entries[] | select(.value | numbers) | "| \(.key) | \(.value) |"), ""' \
          <<< "$summary" >> "$GITHUB_STEP_SUMMARY"

    - if: always() && steps.backfill.outputs.home != ''
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/${{ inputs.name }}-store
        key: ${{ steps.restore.outputs.cache-primary-key }}
