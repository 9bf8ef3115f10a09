name: Release

on:
  push:
    tags: ['v[0-9]+.[0-9]+.[0-9]+*']

permissions:
  contents: read

jobs:
  ci:
    uses: ./.github/workflows/ci.yaml

  publish:
    needs: ci
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: write
      packages: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      # No cache, so that nothing from another run can reach what is published.
      - uses: actions/setup-node@v5
        with:
          node-version: '24'
          package-manager-cache: false
      - uses: azure/setup-helm@v4
      - uses: azure/setup-kubectl@v4
      - run: npm ci
      # Before anything is pushed: this fails if the tag, the package, the chart and the changelog disagree.
      - name: Choose the names, and try making the files
        id: names
        run: |
          registry="ghcr.io/${GITHUB_REPOSITORY_OWNER,,}"
          node scripts/release-files.mjs "$GITHUB_REF_NAME" "$registry/cainjector" "$RUNNER_TEMP/trial"
          echo "registry=$registry" >> "$GITHUB_OUTPUT"
          echo "version=${GITHUB_REF_NAME#v}" >> "$GITHUB_OUTPUT"
      - uses: docker/setup-buildx-action@v3
      # Helm reads these credentials too.
      - uses: docker/login-action@v3
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ github.token }}
      # The last stage of the Dockerfile only copies files, so no emulator is needed.
      - name: Push the image
        id: image
        uses: docker/build-push-action@v6
        with:
          context: .
          platforms: linux/amd64,linux/arm64
          push: true
          sbom: true
          provenance: mode=max
          tags: ${{ steps.names.outputs.registry }}/cainjector:${{ steps.names.outputs.version }}
          labels: |
            org.opencontainers.image.source=${{ github.server_url }}/${{ github.repository }}
            org.opencontainers.image.revision=${{ github.sha }}
            org.opencontainers.image.version=${{ steps.names.outputs.version }}
      - name: Push the chart, and publish the release
        env:
          REGISTRY: ${{ steps.names.outputs.registry }}
          VERSION: ${{ steps.names.outputs.version }}
          DIGEST: ${{ steps.image.outputs.digest }}
          GH_TOKEN: ${{ github.token }}
        run: |
          out="$RUNNER_TEMP/release"
          node scripts/release-files.mjs "$GITHUB_REF_NAME" "$REGISTRY/cainjector@$DIGEST" "$out"
          helm push "$out/chart/cainjector-$VERSION.tgz" "oci://$REGISTRY/charts"
          flags=(--verify-tag --notes-file "$out/notes.md")
          if [[ $VERSION == *-* ]]; then flags+=(--prerelease); fi
          gh release create "$GITHUB_REF_NAME" "${flags[@]}" "$out"/assets/*
