# Use `make docs`. It first copies the pages, and the files that they link to, into build/manual.
site_name: Cabriola
docs_dir: build/manual
site_dir: build/site
use_directory_urls: false

nav:
  - Home: README.md
  - docs/tutorial.md
  - Guides:
      - docs/integrations.md
      - docs/training.md
      - docs/evaluation.md
      - docs/own_methods.md
      - docs/language_models.md
      - docs/adding_a_game.md
      - docs/cluster.md
      - docs/playing.md
      - docs/browser.md
  - Reference:
      - docs/animouv.md
      - docs/goat_n_goat.md
      - docs/environments.md
      - docs/agents.md
      - docs/configuration.md
      - docs/commands.md
      - docs/formats.md
      - docs/api.md
      - docs/glossary.md
  - docs/results.md
  - Project:
      - CHANGELOG.md
      - CONTRIBUTING.md
      - docs/architecture.md

theme:
  font: false
  features: [navigation.sections, navigation.footer, content.code.copy]
markdown_extensions:
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [build/package]
          options:
            heading_level: 3
            members: false
            merge_init_into_class: true
            separate_signature: true
            show_root_heading: true
            show_bases: false
            show_source: false
            docstring_section_style: list
