apiVersion: v2
name: monitoring
description: Defines the kind Probe.
version: 1.0.0
