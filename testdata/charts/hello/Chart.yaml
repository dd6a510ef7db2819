apiVersion: v2
name: hello
description: A small web server, for krmfn's examples and tests.
version: 1.0.0
appVersion: "1.27"
