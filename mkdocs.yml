site_name: firth
site_description: Tag suggestions and word vectors, learned from which words occur together
use_directory_urls: false # so that the site opens from a folder, with no server
strict: true
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
hooks:
  - docs/hooks/root_pages.py
  - docs/hooks/commands.py
  - docs/hooks/python_names.py
exclude_docs: hooks/
theme:
  name: material
  font: false # a web font would call another site
  features: [content.code.copy, navigation.sections]
  palette:
    - { media: "(prefers-color-scheme: light)", scheme: default }
    - { media: "(prefers-color-scheme: dark)", scheme: slate }
markdown_extensions:
  - attr_list
  - pymdownx.superfences
  - toc: { permalink: true, toc_depth: 3 }
nav:
  - firth: index.md
  - installing.md
  - choosing.md
  - Tutorials:
      - tutorials/spreadsheet.md
      - tutorials/annif.md
      - tutorials/corpora.md
  - Your text:
      - reading.md
      - words.md
  - Tags:
      - tagging.md
      - applying.md
      - encoder.md
      - labels.md
      - linear-method.md
  - Words:
      - counts.md
      - vectors.md
      - vector-queries.md
      - research.md
  - Showing and serving:
      - report.md
      - serving.md
  - Operating:
      - large-corpora.md
      - gpu.md
      - running.md
      - stored-files.md
  - Reference:
      - reference/commands.md
      - reference/python.md
      - glossary.md
      - performance.md
      - CHANGELOG.md
  - Developing:
      - CONTRIBUTING.md
      - architecture.md
