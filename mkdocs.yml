# `make docs` builds this. There is no `nav`, so every page in docs appears by itself.
site_name: Tokenloom
site_dir: target/site
strict: true
# Links name files, so that the site opens from the disk too.
use_directory_urls: false
exclude_docs: /site/

validation:
  absolute_links: warn
  anchors: warn
  unrecognized_links: warn

theme: readthedocs

hooks:
  - docs/site/root_pages.py
  - docs/site/reference_pages.py

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            extensions: [docs/site/descriptor_docs.py]
            filters: ["!^_"]
            inherited_members: true
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
            docstring_options:
              warn_missing_types: false
