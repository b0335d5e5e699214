#!/usr/bin/env bash
# Builds the Action where the runner put it, with the job's own Node, so that any ref works with no committed bundle.
# A release's tag has the bundle with its stamp, and so installs nothing.
set -euo pipefail

version=$(node --version 2>/dev/null || echo none)
if ! [[ $version =~ ^v([0-9]+)\.([0-9]+) ]] || ((BASH_REMATCH[1] * 1000 + BASH_REMATCH[2] < 20019)); then
  echo "::error title=gateplan::gateplan needs Node 20.19 or later, and this job has $version." \
    "Add actions/setup-node before this step. gateplan does not change the job's Node itself."
  exit 1
fi

cd "$(dirname "${BASH_SOURCE[0]}")/.."

# A job may use the Action several times.
stamp=dist/.action-build
sources=$(find package.json package-lock.json schemas scripts src -type f -exec cksum {} + | LC_ALL=C sort | cksum)
if [[ -f $stamp && $(<"$stamp") == "$sources" ]]; then exit 0; fi

echo '::group::Build gateplan'
# This job holds the clusters' credentials, so it gets only what the bundle is made of, and runs none of their scripts.
needs=$(mktemp -d)
trap 'rm -rf "$needs"' EXIT
node scripts/bundle-needs.mjs >"$needs/package.json"
cp package-lock.json "$needs"
(cd "$needs" && npm ci --ignore-scripts --include=dev --include=optional --prefer-offline --no-audit --no-fund)
rm -rf node_modules
mv "$needs/node_modules" .
node scripts/build.mjs
echo "$sources" >"$stamp"
echo '::endgroup::'
