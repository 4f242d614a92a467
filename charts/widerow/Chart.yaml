apiVersion: v2
name: widerow
description: An operator that keeps exact, real-time analytics on Cassandra and Kafka
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
