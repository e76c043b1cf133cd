apiVersion: example.com/v1
kind: Widget
metadata: {name: first}
spec: {size: 1, tags: [a, b]}
