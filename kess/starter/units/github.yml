# Written by `kess schedule github`. Run that again when the roster's providers, the plugins or the forges change.
[% macro install(extras, plugins) %]
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Install kess
[% if source %]
        env:
          KESS_SOURCE: [[ source ]]
        run: |
          case "$KESS_SOURCE" in
            *://*) pip install "kess[[ extras ]] @ $KESS_SOURCE"[[ plugins ]] ;;
            *)
              echo "::error::Set the repository variable KESS_SOURCE to the URL of kess, as git+https://HOST/OWNER/kess@COMMIT"
              exit 1
              ;;
          esac
[% else %]
        run: |
          pip install --constraint requirements.lock ".[[ extras ]]"[[ plugins ]]
[% endif %]
[% endmacro %]
[% macro as_text(command) %]
          # The runner would obey a line that starts with two colons, whoever wrote it.
          token=$(openssl rand -hex 16)
          echo "::stop-commands::$token"
          code=0
          kess -C "$RECORD" [[ command ]] 2>&1 || code=$?
          echo "::$token::"
[% endmacro %]
name: [[ name ]]

on:
  schedule:
    - cron: "[[ cron ]]"
  workflow_dispatch:
    inputs:
      question:
        description: "To ask: the question"
      notes:
        description: "To ask: context for the agents (optional)"
      thread:
        description: "To answer: the id of the thread that waits"
      answer:
        description: "To answer: your answer"
      proposal:
        description: "To decide: the id of the proposal"
      decision:
        description: "To decide: your decision"
        type: choice
        options: [none, accept, reject]
        default: none
      reason:
        description: "To decide: your reason"
      terms:
        description: "To decide: other terms on which you accept (optional)"

permissions: {}

env:
  RECORD: [[ record ]]

jobs:
  run:
    needs: steer
    if: ${{ !cancelled() && needs.steer.result != 'failure' }}
    runs-on: ubuntu-latest
    # Cancelling a run would lose replies that were paid for and not yet pushed.
    concurrency:
      group: [[ name ]][[ "-${{ matrix.worker }}" if workers > 1 else "" ]]
      cancel-in-progress: false
    permissions:
      contents: write
      pages: read
[% for name, level in permissions.items() %]
      [[ name ]]: [[ level ]]
[% endfor %]
    outputs:
      publish: ${{ steps.site.outputs.publish }}
[% if workers > 1 %]
    # Each worker claims its threads on the git remote, so none needs to know its number.
    strategy:
      fail-fast: false
      matrix:
        worker: [[ range(1, workers + 1) | list ]]
[% endif %]
    steps:
      # A job of its own would be billed for this. Pages takes one deployment for each commit that a run began on.
      - name: Ask whether to publish
        id: site
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          pages="repos/$GITHUB_REPOSITORY/pages"
          if [ "$(gh api "$pages" --jq .build_type)" != workflow ]; then
            echo "Pages is off, or its source is not GitHub Actions."
          elif [ "$(gh api "$pages/deployments/$GITHUB_SHA" --jq .status)" = succeed ]; then
            echo "Nothing has changed since the site was published."
          else
            echo "publish=true" >> "$GITHUB_OUTPUT"
          fi
      - uses: actions/checkout@v6
        with:
          ref: ${{ github.ref }}
          fetch-depth: 0
[[ install(extras, plugins).rstrip() ]]
[% if models %]
      - uses: actions/cache@v5
        with:
          path: |
            ~/.cache/huggingface
            ~/.cache/kess
          key: kess-models-[[ models ]]-${{ vars.KESS_LOCAL_MODEL }}
[% endif %]
      - name: Run
        env:
[% for secret in secrets %]
          [[ secret ]]: ${{ secrets.[[ secret ]] }}
[% endfor %]
[% if permissions %]
          GITHUB_TOKEN: ${{ secrets.KESS_GITHUB_TOKEN || github.token }}
[% endif %]
[% if models %]
          KESS_LOCAL_MODEL: ${{ vars.KESS_LOCAL_MODEL }}
[% endif %]
        run: |
[% for project in projects %]
          git config --add kess.project [[ project ]]
[% endfor %]
[[ as_text(arguments).rstrip() ]]
          case "$code" in
            3) echo "::warning::The conversation is partial." ;;
            4) echo "::warning::A cap stopped the run." ;;
            5)
              echo "::warning::A push or a post failed."
              kess -C "$RECORD" sync # No later run will find what this machine did not push.
              ;;
            *) exit "$code" ;;
          esac

  # It is in no concurrency group, where a later run would take its place in the queue and the input be lost.
  steer:
    if: >-
      inputs.question || inputs.notes || inputs.thread || inputs.answer || inputs.proposal || inputs.reason
      || inputs.terms || inputs.decision == 'accept' || inputs.decision == 'reject'
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v6
        with:
          ref: ${{ github.ref }}
          fetch-depth: 0
[[ install("", "").rstrip() ]]
      - name: Steer
        env:
[% for input in ("question", "notes", "thread", "answer", "proposal", "decision", "reason", "terms") %]
          [[ input.upper() ]]: [[ "${{ inputs." ~ input ~ " }}" ]]
[% endfor %]
        run: |
          fail() { echo "::error::$1"; exit 1; }
          need() { [ -n "$(printf %s "$1" | tr -d '[:space:]')" ] || fail "$2 Nothing was changed."; }
          if [ "$DECISION" = none ]; then DECISION=; fi
          asking=$QUESTION$NOTES answering=$THREAD$ANSWER deciding=$PROPOSAL$DECISION$REASON$TERMS
          if [ "${asking:+1}${answering:+1}${deciding:+1}" != 1 ]; then
            fail "Ask, answer or decide: one of them in each run. Nothing was changed."
          elif [ -n "$asking" ]; then
            need "$QUESTION" "To ask, give the question."
            set -- thread add --priority high --notes="$NOTES" -- "$QUESTION"
          elif [ -n "$answering" ]; then
            need "$THREAD" "To answer, give the thread's id."
            need "$ANSWER" "To answer, give your answer."
            set -- thread answer -- "$THREAD" "$ANSWER"
          else
            need "$PROPOSAL" "To decide, give the proposal's id."
            need "$REASON" "To decide, give your reason."
            case "$DECISION${TERMS:+ on terms}" in
              accept | reject) set -- proposal "$DECISION" -- "$PROPOSAL" "$REASON" ;;
              "accept on terms") set -- proposal accept --as="$TERMS" -- "$PROPOSAL" "$REASON" ;;
              "reject on terms") fail "Other terms go only with accept. Nothing was changed." ;;
              *) fail "To decide, choose accept or reject. Nothing was changed." ;;
            esac
          fi
          git config user.name "$GITHUB_ACTOR"
          git config user.email "$GITHUB_ACTOR_ID+$GITHUB_ACTOR@users.noreply.github.com"
[[ as_text('"$@"').rstrip() ]]
          case "$code" in
            0) ;;
            5) kess -C "$RECORD" sync || fail "Your input could not be pushed. Once that is mended, re-run this job." ;;
            *) fail "kess did not take your input, and says why above." ;;
          esac

  publish:
    needs: run
    if: ${{ !cancelled() && needs.run.outputs.publish == 'true' }}
    runs-on: ubuntu-latest
    concurrency:
      group: [[ name ]]/publish
      cancel-in-progress: false
    permissions:
      contents: read
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      # Naming the branch gives its newest commit, and not the one that this workflow began on.
      - uses: actions/checkout@v6
        with:
          ref: ${{ github.ref }}
          persist-credentials: false
[[ install("", "").rstrip() ]]
      - id: pages
        uses: actions/configure-pages@v6
      - name: Build the site
        env:
          URL: ${{ steps.pages.outputs.base_url }}
        run: |
          cd -P .
          if [ "$(realpath "$RECORD")" != "$(realpath --no-symlinks "$RECORD")" ]; then
            echo "::error::The record's folder is a link."
            exit 1
          fi
          kess -C "$RECORD" site build --out "$RUNNER_TEMP/pages" --url "$URL"
      - uses: actions/upload-pages-artifact@v5
        with:
          path: ${{ runner.temp }}/pages
      - id: deploy
        uses: actions/deploy-pages@v5
