#!/usr/bin/env bash
# Process 1 of the real node's namespaces. It hides what a kubelet would change on the machine, then runs its arguments.
# Its network has no way out, and when it ends, the kernel ends all that it started.
set -euo pipefail

if [[ $$ != 1 ]]; then
  echo 'This script changes mounts and the network. Run it through: npm run test:node' >&2
  exit 1
fi
scratch=$GATEPLAN_NODE_SCRATCH

echo -n gateplan-node >/proc/sys/kernel/hostname
ip link set lo up
ip link add cni0 type bridge
ip address add 10.244.0.1/24 dev cni0
ip link set cni0 up

# The kubelet, containerd and the network plugins have paths under these built in. With -n, mount keeps no table in /run.
for folder in /run /var/lib /var/log; do mount -n -t tmpfs tmpfs "$folder"; done
mount -n --bind "$scratch" "$scratch"
mount -n --make-rshared "$scratch"
mount -n --make-rshared /run

# No namespace covers these settings, and the kubelet rewrites them.
for setting in vm/{overcommit_memory,panic_on_oom} kernel/{panic,panic_on_oops} kernel/keys/root_max{keys,bytes}; do
  copy=$(mktemp -p /run)
  cat "/proc/sys/$setting" >"$copy"
  mount -n --bind "$copy" "/proc/sys/$setting"
done

# Not exec: process 1 has to reap the containers' orphans, which bash does.
"$@"
exit
