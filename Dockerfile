ARG NODE_MAJOR=24

# The bundle is plain JavaScript, so one build serves every platform.
FROM --platform=$BUILDPLATFORM node:${NODE_MAJOR}-slim AS build
# A scanner cannot see the libraries inside the bundle, so the SBOM must cover this stage too.
ARG BUILDKIT_SBOM_SCAN_STAGE=true
WORKDIR /src
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY tsconfig.json ./
COPY scripts/build.mjs scripts/licenses.mjs scripts/
COPY src src
RUN npm run build

# Node and the bundle: no shell, package manager or node_modules.
FROM gcr.io/distroless/nodejs${NODE_MAJOR}-debian13:nonroot
LABEL org.opencontainers.image.title="cainjector" org.opencontainers.image.licenses="Apache-2.0"
COPY LICENSE /app/
COPY --from=build /src/dist /app
# A number, because the kubelet cannot check runAsNonRoot against a name.
USER 65532:65532
EXPOSE 9402
ENTRYPOINT ["/nodejs/bin/node", "/app/cainjector.mjs"]
