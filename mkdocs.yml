site_name: Evolarium
site_dir: build/docs
strict: true
hooks: [docs/site_hooks.py]
exclude_docs: |
  *.py
  __pycache__/
not_in_nav: |
  /source/
  /tasks/
  /studies/
validation:
  omitted_files: warn
  anchors: warn
theme:
  name: readthedocs
  highlightjs: false  # It would come from another host.
nav:
  - Home: index.md
  - Using it:
      - how-to.md
      - training.md
      - environments.md
      - hosts.md
      - data.md
      - baselines.md
      - tuning.md
      - comparing.md
      - devices.md
      - cluster.md
  - Agents and their experiments:
      - programs.md
      - spiking.md
      - axons.md
      - classics.md
      - encodings.md
      - neuron-function.md
      - neuromodulation.md
      - neurodevo.md
      - learnability.md
      - studies/index.md
  - Results:
      - results.md
      - leaderboard.md
      - submitting.md
      - performance.md
  - Reference:
      - tasks/index.md
      - settings.md
      - api.md
      - guarantees.md
      - extending.md
      - systems.md
