apiVersion: v2
name: trailhub
description: Replicates PostgreSQL sources through a hub to spokes, each with the rows that a rule assigns to it
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.25.0-0"
