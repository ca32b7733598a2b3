site_name: lightcf
site_description: Fast graph collaborative filtering
use_directory_urls: false # so that the site also opens from disk
exclude_docs: hooks/

theme:
  name: material
  font: false # the site loads nothing from the internet
  features: [navigation.sections, navigation.top, content.code.copy]

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - tables
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true, toc_depth: 3 }

hooks:
  - docs/hooks/source_links.py

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            extensions: [docs/hooks/setting_fields.py]
            docstring_style: google
            docstring_options: { warn_missing_types: false }
            docstring_section_style: list
            filters: ["!^_", "^__(call|matmul)__$"]
            heading_level: 3
            members_order: source
            separate_signature: true
            show_labels: false
            show_root_full_path: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false

nav:
  - index.md
  - Manual:
      - shop.md
      - data.md
      - events.md
      - catalogue.md
      - time.md
      - training.md
      - gpu.md
      - models.md
      - auto.md
      - recommending.md
      - rules.md
      - baskets.md
      - backtesting.md
      - updating.md
      - serving.md
      - live-events.md
      - operating.md
      - page.md
      - deploying.md
      - studies.md
      - scaling.md
  - Measurements:
      - results.md
      - benchmarks.md
      - audit.md
  - Development:
      - extending.md
      - architecture.md
  - API reference:
      - reference/fitting.md
      - reference/data.md
      - reference/recommender.md
      - reference/models.md
      - reference/losses.md
      - reference/samplers.md
      - reference/metrics.md
      - reference/scorers.md
      - reference/operations.md
      - reference/backtesting.md
      - reference/studies.md
      - reference/server.md
      - reference/testing.md
