apiVersion: v2
name: postgres
description: One PostgreSQL with a generated password, for the how-to guides
version: 1.0.0
