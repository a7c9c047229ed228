name: cudaidxlint
description: Finds CUDA and HIP index-type bugs, with no build, toolkit or GPU.

inputs:
  paths:
    description: The files and folders to lint, one a line.
    default: .
  changed-since:
    description: Report only what is new since this git revision, which the checkout must hold.
    default: ""
  sarif-file:
    description: Also write a SARIF report to this file.
    default: ""
  args:
    description: More options, separated by spaces. No shell reads them.
    default: ""
  summary:
    description: Write the nearest findings to the job's summary page.
    default: "true"
  python-version:
    description: The Python that runs the linter. The job's own is left as it is.
    default: "3.12"

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: ${{ inputs.python-version }}
        update-environment: false
    - name: Install cudaidxlint
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        # That Python finds its own libpython only through this, which `update-environment` would set for the whole job.
        export LD_LIBRARY_PATH="${PYTHON%/*/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        "$PYTHON" -I -m pip install --quiet --upgrade --target "$RUNNER_TEMP/cudaidxlint" "$GITHUB_ACTION_PATH"
    - name: Run cudaidxlint
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        PYTHONPATH: ${{ runner.temp }}/cudaidxlint
        PYTHONSAFEPATH: "1"
        LINT_PATHS: ${{ inputs.paths }}
        LINT_SINCE: ${{ inputs.changed-since }}
        LINT_SARIF: ${{ inputs.sarif-file }}
        LINT_SUMMARY: ${{ inputs.summary }}
        LINT_ARGS: ${{ inputs.args }}
      run: |
        export LD_LIBRARY_PATH="${PYTHON%/*/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        read -r -d '' -a options <<< "$LINT_ARGS" || true
        IFS=$'\n' read -r -d '' -a paths <<< "$LINT_PATHS" || true
        if [ -n "$LINT_SINCE" ]; then options+=("--changed-since=$LINT_SINCE"); fi
        lint() { "$PYTHON" -m cudaidxlint "$@" "${options[@]}" -- "${paths[@]}"; }
        if [ -n "$LINT_SARIF" ]; then lint --format sarif "--output=$LINT_SARIF" 2> /dev/null || true; fi
        if [ "$LINT_SUMMARY" = true ]; then lint --format markdown >> "$GITHUB_STEP_SUMMARY" 2> /dev/null || true; fi
        lint --format github
