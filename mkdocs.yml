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
  - Get started:
      - installing.md
      - choosing.md
      - "Tutorial: tag a spreadsheet": tutorials/spreadsheet.md
      - "Tutorial: start with no tags": tutorials/themes.md
      - "Tutorial: move from Annif": tutorials/annif.md
      - "Tutorial: explore corpora": tutorials/corpora.md
  - Open your text:
      - reading.md
      - words.md
      - labels.md
  - Tag documents:
      - tagging.md
      - themes.md
      - encoder.md
      - applying.md
      - columns.md
      - reviewing.md
      - finding.md
      - linear-method.md
  - Check and show the results:
      - evaluating.md
      - checking.md
      - shares.md
      - report.md
      - notebooks.md
  - Study words:
      - counts.md
      - vectors.md
      - vector-queries.md
      - research.md
      - trends.md
  - Serve and run:
      - serving.md
      - running.md
      - large-corpora.md
      - gpu.md
      - stored-files.md
  - Look something up:
      - reference/commands.md
      - reference/python.md
      - glossary.md
      - performance.md
      - CHANGELOG.md
  - Change firth:
      - CONTRIBUTING.md
      - architecture.md
