name: test
on: [push, pull_request]
permissions:
  contents: read
jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Install kpt
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          gh release download v1.0.0-beta.56 --repo kptdev/kpt --pattern kpt_linux_amd64 --output "$RUNNER_TEMP/kpt"
          sudo install "$RUNNER_TEMP/kpt" /usr/local/bin/kpt
      - run: .ci/run
      - run: docker build --tag krmfn:test .
      - run: docker build --target crossplane .
      - name: Render in a container, from a repository and then from the vendored chart
        run: |
          export PATH="$PWD/.tools/helm4/bin:$PATH"
          helm package testdata/charts/hello --destination "$RUNNER_TEMP/repository"
          helm repo index "$RUNNER_TEMP/repository"
          python -m http.server 8879 --bind 127.0.0.1 --directory "$RUNNER_TEMP/repository" &
          server=$!
          mkdir "$RUNNER_TEMP/package" && cd "$RUNNER_TEMP/package" && kpt pkg init
          release=(name=web chart=hello repository=http://127.0.0.1:8879)
          kpt fn eval --image krmfn:test --image-pull-policy never --network -- "${release[@]}"
          kpt fn eval --exec "$GITHUB_WORKSPACE/.venv/bin/krmfn vendor" -- "${release[@]}"
          kill "$server"
          rm generated-manifest.yaml
          kpt fn eval --image krmfn:test --image-pull-policy never -- "${release[@]}"
          grep "kind: Deployment" generated-manifest.yaml
