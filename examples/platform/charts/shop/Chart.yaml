apiVersion: v2
name: shop
description: A web shop with a generated session key.
version: 1.0.0
appVersion: "1.27"
