- id: rerx-fmt
  name: rerx fmt
  description: Put rule files in the canonical layout.
  entry: rerx fmt
  language: python
  files: \.rules$
- id: rerx-check
  name: rerx check
  description: Find faults in rule files, prove their assertions and run their tests.
  entry: rerx check
  language: python
  files: \.rules$
