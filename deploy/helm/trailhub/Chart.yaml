apiVersion: v2
name: trailhub
description: Replicates a PostgreSQL database to many sites, and sends each site only its own rows
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.25.0-0"
