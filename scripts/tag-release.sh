#!/usr/bin/env bash
# Tags a commit that has the Action's bundle on top of this one. No branch leads to it, so main never holds a build.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

tag=v$(node -p "require('./package.json').version")
bash scripts/action-build.sh
git switch --quiet --detach
git add --force dist
git -c user.name='github-actions[bot]' -c user.email='41898282+github-actions[bot]@users.noreply.github.com' \
  commit --quiet --message "Release $tag"
git tag "$tag"
