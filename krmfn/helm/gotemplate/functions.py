"""The template functions whose result can differ between two runs with the same inputs."""

# These read the clock if their argument at this index is no time, as Helm 2's `.Release.Time` is not.
DATE_FORMATTERS = {"date": 1, "dateInZone": 1, "date_in_zone": 1, "htmlDate": 0, "htmlDateInZone": 0}
# These measure from their argument to the present.
AGES = frozenset(("ago", "durationRound"))
CLOCK = frozenset(("now", *AGES, *DATE_FORMATTERS))
# These print a time in another form, and decide nothing by it.
TIME_SPELLINGS = CLOCK | {"unixEpoch", "dateModify", "toString", "quote", "squote", "b64enc", "sha256sum", "default"}
# The methods of Go's time that give a verdict.
TIME_COMPARISONS = frozenset(("After", "Before", "Compare", "Equal", "IsDST"))
# Two runs agree on these too often for that to prove anything.
SMALL_CHANCE = frozenset(("randInt", "shuffle", "values"))
RANDOM = SMALL_CHANCE | {
    *("randAlphaNum", "randAlpha", "randNumeric", "randAscii", "randBytes", "uuidv4"),
    *("bcrypt", "htpasswd", "encryptAES", "genPrivateKey"),
    *(f"gen{kind}{key}" for kind in ("CA", "SelfSignedCert", "SignedCert") for key in ("", "WithKey")),
}
GENERATORS = CLOCK | RANDOM
WATCHED = GENERATORS | {"lookup"}
# No other text has these names, so each may be a call wherever it stands.
UNMISTAKABLE = RANDOM - {"values", "shuffle", "bcrypt", "htpasswd"}
