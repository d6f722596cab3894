# The verified score of what lands on main: each mutant is a literal edit, tested by the real test command.
# Copy to .github/workflows/, and replace OWNER and VERSION.
name: deployproof (verified)

on:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  verify:
    runs-on: ubuntu-latest
    timeout-minutes: 180
    steps:
      - uses: actions/checkout@v6
      - uses: OWNER/deployproof@VERSION
        with:
          args: --verify
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          name: deployproof-report
          path: .deployproof/report.*
          include-hidden-files: true
