"""Turn Helm charts into plain, stable, reviewable YAML."""
