name: Public data sets
description: Fetches the data sets that some tests read.

inputs:
  repository:
    description: A public repository that has the sets at its root
    required: true

runs:
  using: composite
  steps:
  - if: inputs.repository == ''
    shell: bash
    run: |
      echo "::error::Set the variable TEST_DATA_REPOSITORY to a repository that has the public data sets; docs/development.md lists them"
      exit 1
  - uses: actions/checkout@v4
    with:
      repository: ${{ inputs.repository }}
      path: .data
  - shell: bash
    run: echo WIDEROW_TEST_DATA=.data >> "$GITHUB_ENV"
