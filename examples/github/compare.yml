# Copy this to .github/workflows/ in your repository. On each pull request that changes the prompt,
# it tests the new prompt against the base branch's, and fails if the new one is reliably worse.
name: Compare the prompt
on:
  pull_request:
    paths: [prompt.md]
permissions:
  contents: read
  pull-requests: write
jobs:
  compare:
    # A pull request from a fork cannot read your key.
    if: github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-22.04
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: sudo apt-get update && sudo apt-get install --yes bubblewrap
      # Set this repository variable to what pip should install: git+URL@COMMIT of Plasticity.
      - run: pip install "$PACKAGE"
        env:
          PACKAGE: ${{ vars.PLASTICITY_PACKAGE }}
      - run: >
          plasticity compare study.toml "git:$BASE" git:HEAD --out "$RUNNER_TEMP/ab"
          --fail-on worse --markdown summary.md
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
          OPENROUTER_API_KEY: ${{ secrets.OPENROUTER_API_KEY }}
      - if: always() && hashFiles('summary.md') != ''
        run: gh pr comment "$NUMBER" --body-file summary.md
        env:
          NUMBER: ${{ github.event.pull_request.number }}
          GH_TOKEN: ${{ github.token }}
