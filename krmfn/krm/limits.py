"""Every limit on input. docs/limits.md shows the same numbers, and a test keeps the two equal."""

MIB = 1024 * 1024

INPUT_BYTES = 256 * MIB
FILE_BYTES = 32 * MIB
RESOURCES = 200_000
NESTING = 200
ALIAS_NODES = 200_000
RELEASES = 1_000
EXTENDS_DEPTH = 20

INDEX_BYTES = 256 * MIB
ARCHIVE_BYTES = 100 * MIB
CHART_BYTES = 100 * MIB
CHART_FILE_BYTES = 5 * MIB
CHART_FILES = 20_000
DEPENDENCY_DEPTH = 20
CONSTRAINT_CHARACTERS = 512

HELM_OUTPUT_BYTES = 256 * MIB
# kpt kills a function after five minutes and then shows no cause.
HELM_SECONDS = 120
NETWORK_SECONDS = 150
