name: sycl-bench
description: Measure SYCL submission cost, or gate benchmark results, with a job summary.

inputs:
  mode:
    description: run (measure and save), or a gate, which is branch, live, saved or history.
    required: true
  args:
    description: >-
      More options for `sycl-bench run` or `gate`, such as `--install` or `--prepare-timeout 600`,
      split as a shell would but not expanded. With `--pytest`, valgrind is installed, and Intel's
      runtime only if an option such as `--device`, the job's environment or the checkout names SYCL.
    default: ""
  base:
    description: >-
      For saved, the result file or folder of shards to judge against. For branch, a ref in place
      of the pull request's base.
    default: ""
  head:
    description: For saved and history, the file or folder to judge. For the others, the file to write.
    default: ""
  history:
    description: For history, the folder of earlier runs. It may be empty.
    default: ""
  junit:
    description: For a gate, a file to write the verdicts to as JUnit XML.
    default: ""
  allow-inconclusive:
    description: Whether an inconclusive gate is only a warning.
    default: "false"
  comment:
    description: >-
      Whether to keep one comment on the pull request up to date, with a section for each gate.
      It needs `pull-requests: write`. Without that, as for a fork, it only warns.
      GitHub masks no secrets in a comment, so keep them out of `args`.
    default: "false"
  driver-version:
    description: >-
      For `--driver intel`, the version to fetch, as in `cache add intel-driver=VERSION`. Without
      it, the mirror's current one is fetched if the machine has none.
    default: ""
  driver-mirror:
    description: >-
      The URL of a Debian mirror to fetch Intel's GPU driver from. It is needed on any runner whose
      apt knows none, such as Ubuntu's.
    default: ""
  cache:
    description: Whether to keep packages, builds, the driver and other runtimes in the Actions cache.
    default: "true"
  python:
    description: The Python, 3.11 or newer, to make the action's own environment from.
    default: python3

outputs:
  verdict:
    description: passed, failed, inconclusive or error.
    value: ${{ steps.main.outputs.verdict || 'error' }}
  program:
    description: The path of the installed sycl-bench, for later steps.
    value: ${{ steps.prepare.outputs.program }}

runs:
  using: composite
  steps:
    - id: prepare
      name: Check the inputs
      shell: bash
      env:
        ACTION_INPUTS: ${{ toJSON(inputs) }}
        ACTION_PYTHON: ${{ inputs.python }}
      run: '"$ACTION_PYTHON" -I "$GITHUB_ACTION_PATH/tools/action.py" prepare'

    - id: packages
      if: ${{ steps.prepare.outputs.packages-key }}
      uses: actions/cache/restore@v6
      with:
        path: ${{ steps.prepare.outputs.packages }}
        key: ${{ steps.prepare.outputs.packages-key }}
    - name: Install sycl-bench
      shell: bash
      env:
        ACTION_INPUTS: ${{ toJSON(inputs) }}
        ACTION_PYTHON: ${{ inputs.python }}
      run: '"$ACTION_PYTHON" -I "$GITHUB_ACTION_PATH/tools/action.py" install'
    - if: ${{ steps.prepare.outputs.packages-key && steps.packages.outputs.cache-hit != 'true' }}
      uses: actions/cache/save@v6
      with:
        path: ${{ steps.prepare.outputs.packages }}
        key: ${{ steps.prepare.outputs.packages-key }}

    - id: builds
      if: ${{ steps.prepare.outputs.builds-key }}
      uses: actions/cache/restore@v6
      with:
        path: ${{ steps.prepare.outputs.builds }}
        key: ${{ steps.prepare.outputs.builds-key }}
        restore-keys: ${{ steps.prepare.outputs.builds-fallbacks }}
    - id: main
      name: Run sycl-bench
      shell: bash
      env:
        ACTION_INPUTS: ${{ toJSON(inputs) }}
        ACTION_PYTHON: ${{ inputs.python }}
      run: '"$ACTION_PYTHON" -I "$GITHUB_ACTION_PATH/tools/action.py" execute'
    # Only this step gets the token. As an input it would be in every step's ACTION_INPUTS.
    - name: Comment on the pull request
      if: ${{ !cancelled() && inputs.comment == 'true' }}
      continue-on-error: true
      shell: bash
      env:
        ACTION_INPUTS: ${{ toJSON(inputs) }}
        ACTION_MATRIX: ${{ toJSON(matrix) }}
        ACTION_PYTHON: ${{ inputs.python }}
        ACTION_TOKEN: ${{ github.token }}
      run: '"$ACTION_PYTHON" -I "$GITHUB_ACTION_PATH/tools/action_comment.py"'
    # Saved after a failed gate too, since the next push is then likely to follow soon.
    - if: >-
        ${{ !cancelled() && steps.prepare.outputs.builds-key
        && steps.builds.outputs.cache-hit != 'true'
        && steps.main.outputs.verdict && steps.main.outputs.verdict != 'error' }}
      uses: actions/cache/save@v6
      with:
        path: ${{ steps.prepare.outputs.builds }}
        key: ${{ steps.prepare.outputs.builds-key }}
