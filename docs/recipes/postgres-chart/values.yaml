image: postgres:16.10
# Beneath the volume. An upgrade writes a new folder beside the old one.
dataFolder: "16"
storage:
  size: 10Gi
  # Empty for the cluster's default class.
  className: ""
