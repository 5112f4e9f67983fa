site_name: polysim
site_dir: build/site
theme:
  font: false
  features: [content.code.copy, navigation.sections]
validation:
  anchors: warn
markdown_extensions: [pymdownx.highlight, pymdownx.superfences]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            heading_level: 3
            show_root_heading: true
            show_if_no_docstring: true
            show_signature_annotations: true
            show_source: false
            separate_signature: true
            filters: ["!^_"]
nav:
  - index.md
  - install.md
  - tutorial.md
  - Simulating:
      - recipes.md
      - templates.md
      - results.md
      - plots.md
      - fitting.md
      - datasets.md
      - exports.md
  - Worked chemistry:
      - chemistry/living.md
      - chemistry/copolymers.md
      - chemistry/free-radical.md
      - chemistry/atrp.md
      - chemistry/raft.md
      - chemistry/by-name.md
      - chemistry/gel-effect.md
      - chemistry/semi-batch.md
      - chemistry/pulsed-laser.md
      - chemistry/chain-extension.md
      - chemistry/step-growth.md
      - chemistry/networks.md
      - chemistry/equilibrium.md
      - chemistry/degradation.md
      - chemistry/backbiting.md
      - chemistry/loops.md
      - chemistry/stirred-tank.md
  - Measured masses:
      - distributions.md
      - sec.md
      - instruments.md
      - ensembles.md
  - Learning:
      - network.md
      - design.md
      - gp.md
      - gp-search.md
      - gp-methods.md
      - tables.md
  - Evidence:
      - verification.md
      - performance.md
      - accuracy.md
      - gp-accuracy.md
  - Reference:
      - api.md
      - format.md
      - limits.md
      - architecture.md
